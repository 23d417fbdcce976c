//! What holds for the manual as a whole: its links, its index and its length.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use roost_model::AlertKind;

use crate::{is_page, pages_under};

/// Outside the generated reference, as `wc -w` counts.
const MOST_WORDS: usize = 19_000;

/// The targets of a page's links and images, other than those on other hosts.
fn links(page: &Path) -> Result<Vec<String>> {
    let text = fs::read_to_string(page)?;
    let targets = Parser::new_ext(&text, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.into_string())
        }
        _ => None,
    });
    Ok(targets.filter(|target| !target.contains("://")).collect())
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &Path) -> Result<BTreeSet<String>> {
    let (text, mut anchors, mut heading) =
        (fs::read_to_string(page)?, BTreeSet::new(), String::new());
    for event in Parser::new(&text) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(part) | Event::Code(part) => heading.push_str(&part),
            Event::End(TagEnd::Heading(_)) => {
                let mut plain = heading.to_lowercase().replace(' ', "-");
                plain.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
                let (mut anchor, mut repeats) = (plain.clone(), 0);
                while !anchors.insert(anchor) {
                    repeats += 1;
                    anchor = format!("{plain}-{repeats}");
                }
            }
            _ => {}
        }
    }
    Ok(anchors)
}

/// The file that a link in `page` leads to, if there is one, and the anchor in it.
fn resolve<'a>(page: &Path, link: &'a str) -> Option<(PathBuf, &'a str)> {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let file = if file.is_empty() { page.to_owned() } else { page.parent()?.join(file) };
    Some((file.canonicalize().ok()?, anchor))
}

pub fn check_links(docs: &Path) -> Result<()> {
    let mut pages = pages_under(docs)?;
    let beside = fs::read_dir(docs.join(".."))?.flatten().map(|entry| entry.path());
    pages.extend(beside.filter(|path| is_page(path)));

    let (mut known, mut broken) = (HashMap::new(), Vec::new());
    for page in pages {
        for link in links(&page)? {
            let is_there = match resolve(&page, &link) {
                Some((file, anchor)) if is_page(&file) && !anchor.is_empty() => {
                    let of_file = known
                        .entry(file)
                        .or_insert_with_key(|file| anchors(file).unwrap_or_default());
                    of_file.contains(anchor)
                }
                target => target.is_some(),
            };
            if !is_there {
                broken.push(format!("{}: {link}", page.strip_prefix(docs)?.display()));
            }
        }
    }
    ensure!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
    Ok(())
}

pub fn check_index(docs: &Path) -> Result<()> {
    let index = docs.join("README.md");
    let listed =
        Vec::from_iter(links(&index)?.iter().filter_map(|link| Some(resolve(&index, link)?.0)));
    let mut missing = pages_under(docs)?;
    missing.retain(|page| *page != index && !listed.contains(page));
    ensure!(missing.is_empty(), "docs/README.md does not link to {missing:#?}");
    Ok(())
}

pub fn check_length(docs: &Path) -> Result<()> {
    let (mut total, mut table) = (0, String::new());
    for page in pages_under(docs)?.iter().filter(|page| !page.starts_with(docs.join("reference"))) {
        let words = fs::read_to_string(page)?.split_whitespace().count();
        total += words;
        table += &format!("\n{words:6} {}", page.strip_prefix(docs)?.display());
    }
    ensure!(total <= MOST_WORDS, "the manual has {total} words, and may have {MOST_WORDS}:{table}");
    Ok(())
}

/// The server gives a heading its own text as an anchor, so that must be the kind's name and nothing else.
pub fn check_alert_sections(docs: &Path) -> Result<()> {
    let page = fs::read_to_string(docs.join("tasks/own-alerts.md"))?;
    for kind in AlertKind::ALL {
        ensure!(page.contains(&format!("\n## {kind}\n")), "own-alerts.md lacks \"## {kind}\"");
    }
    Ok(())
}
