//! A document of headings, paragraphs, lists and tables, written as Markdown or as HTML. All its text stays text.

use html_escape::encode_text;

const STYLE: &str = "\
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.5rem } h2 { font-size: 1.15rem; margin-top: 2rem } h3 { font-size: 1rem }
div { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { border-bottom: 1px solid #8885; padding: .3rem .75rem .3rem 0; text-align: left; vertical-align: top }
td:first-child { white-space: nowrap }";

#[derive(Debug)]
pub struct Document {
    pub title: String,
    pub(super) blocks: Vec<Block>,
}

#[derive(Debug)]
pub enum Block {
    Section(&'static str),
    Subsection(String),
    Paragraph(String),
    List(Vec<String>),
    Table(Vec<&'static str>, Vec<Vec<String>>),
}

impl Document {
    pub fn to_markdown(&self) -> String {
        let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let block = |block: &Block| match block {
            Block::Section(title) => format!("## {title}\n"),
            Block::Subsection(title) => format!("### {}\n", markdown(title)),
            Block::Paragraph(text) => markdown(text) + "\n",
            Block::List(items) => items.iter().map(|it| format!("- {}\n", markdown(it))).collect(),
            Block::Table(titles, rows) => {
                let head = row(titles.iter().map(|it| markdown(it)).collect());
                let body =
                    rows.iter().map(|cells| row(cells.iter().map(|it| markdown(it)).collect()));
                head + &row(vec!["---".to_owned(); titles.len()]) + &String::from_iter(body)
            }
        };
        let blocks = Vec::from_iter(self.blocks.iter().map(block)).join("\n");
        format!("# {}\n\n{blocks}", markdown(&self.title))
    }

    /// One page that loads nothing and runs nothing.
    pub fn to_html(&self) -> String {
        let block = |block: &Block| match block {
            Block::Section(title) => elements("h2", [title]),
            Block::Subsection(title) => elements("h3", [title]),
            Block::Paragraph(text) => elements("p", [text]),
            Block::List(items) => format!("<ul>{}</ul>", elements("li", items)),
            Block::Table(titles, rows) => {
                let head = elements("th", titles);
                let body = String::from_iter(
                    rows.iter().map(|it| format!("<tr>{}</tr>\n", elements("td", it))),
                );
                format!(
                    "<div><table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></div>"
                )
            }
        };
        let (title, blocks) =
            (encode_text(&self.title), Vec::from_iter(self.blocks.iter().map(block)).join("\n"));
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n\
             <title>{title}</title>\n<style>\n{STYLE}\n</style>\n<h1>{title}</h1>\n{blocks}\n</html>\n"
        )
    }
}

/// One element for each text.
fn elements(tag: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    texts.into_iter().map(|text| format!("<{tag}>{}</{tag}>", encode_text(text.as_ref()))).collect()
}

fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.replace(char::is_control, " ").chars() {
        escaped.extend(r"\`*_[]<>|#&~$".contains(letter).then_some('\\'));
        escaped.push(letter);
    }
    escaped
}
