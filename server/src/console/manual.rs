//! Serves the manual's page on Roost's own alerts, to which those alerts link.
//!
//! It takes no sign-in, since it is the same in every cloud and is needed most while the database is away.

use std::sync::LazyLock;

use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{Html, IntoResponse};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};

const SOURCE: &str = include_str!("../../../docs/tasks/own-alerts.md");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";

static PAGE: LazyLock<String> =
    LazyLock::new(|| include_str!("manual.html").replace("{page}", &render(SOURCE)));

pub async fn own_alerts() -> impl IntoResponse {
    ([(CONTENT_SECURITY_POLICY, POLICY)], Html(PAGE.as_str()))
}

/// The rest of the manual is not in the binary, so a link to another page becomes plain text.
fn render(markdown: &str) -> String {
    let mut is_link_kept = false;
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    let events = events.filter_map(|(mut event, range)| {
        match &mut event {
            Event::Start(Tag::Heading { id, .. }) => {
                let words = markdown[range].trim_start_matches('#').trim();
                *id = Some(words.to_lowercase().replace(' ', "-").into());
            }
            Event::Start(Tag::Link { dest_url, .. }) => {
                is_link_kept = dest_url.starts_with('#');
                return is_link_kept.then_some(event);
            }
            Event::End(TagEnd::Link) if !is_link_kept => return None,
            Event::Html(_) | Event::InlineHtml(_) => return None,
            _ => {}
        }
        Some(event)
    });
    let mut page = String::new();
    html::push_html(&mut page, events);
    page
}

#[cfg(test)]
mod tests {
    use roost_model::AlertKind;

    use super::*;

    #[test]
    fn each_link_of_an_alert_leads_to_a_heading() {
        for path in AlertKind::ALL.iter().filter_map(|kind| kind.manual_path()) {
            let (_, anchor) = path.split_once('#').unwrap();
            assert!(PAGE.contains(&format!("<h2 id=\"{anchor}\">")), "{path}");
        }
    }

    #[test]
    fn only_links_within_the_page_are_kept() {
        let page = render("<!-- retry -->\n\n[here](#test) and [there](backup.md)");
        assert_eq!(page.trim(), "<p><a href=\"#test\">here</a> and there</p>");
    }
}
