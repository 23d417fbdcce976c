//! Reads a page as steps: its blocks of commands, and the HTML comments that say how to run them.

use std::mem;
use std::process::Command as Process;

use anyhow::{Context, Result, bail, ensure};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

pub struct Step {
    /// Where it begins in the page.
    pub line: usize,
    pub action: Action,
}

pub enum Action {
    Run(Vec<Command>, Manner),
    /// Commands that cannot run here.
    Parse(Vec<Command>),
    Write {
        path: String,
        text: String,
    },
}

pub struct Command {
    pub text: String,
    /// Empty if the page shows no output.
    pub shown: String,
}

/// How the commands of a block are run.
#[derive(Default)]
pub struct Manner {
    /// Each is repeated until it succeeds and prints what is shown.
    pub retry: bool,
    /// The last one keeps running.
    pub background: bool,
    /// The last one must fail.
    pub fails: bool,
}

/// What the comments have said about the next block.
#[derive(Default)]
struct Marks {
    manner: Manner,
    skip: bool,
    file: Option<String>,
    replacements: Vec<(String, String)>,
}

/// `hosts` is the sandbox's `/etc/hosts`.
pub fn steps(page: &str, hosts: &str) -> Result<Vec<Step>> {
    let (mut steps, mut marks, mut text) = (Vec::new(), Marks::default(), String::new());
    let mut language = String::new();
    for (event, range) in Parser::new(page).into_offset_iter() {
        let line = page[..range.start].matches('\n').count() + 1;
        let action = match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                text.clear();
                language = match kind {
                    CodeBlockKind::Fenced(name) => name.into_string(),
                    CodeBlockKind::Indented => String::new(),
                };
                continue;
            }
            Event::Text(part) => {
                text.push_str(&part);
                continue;
            }
            Event::End(TagEnd::CodeBlock) => block(&language, &text, mem::take(&mut marks)),
            Event::Start(Tag::HtmlBlock) => comment(&page[range], &mut marks, hosts),
            Event::InlineHtml(html) => comment(&html, &mut marks, hosts),
            _ => continue,
        };
        let action = action.with_context(|| format!("line {line}"))?;
        steps.extend(action.map(|action| Step { line, action }));
    }
    Ok(steps)
}

fn comment(html: &str, marks: &mut Marks, hosts: &str) -> Result<Option<Action>> {
    let Some(html) = html.trim().strip_prefix("<!--") else { return Ok(None) };
    let inner = html.strip_suffix("-->").filter(|inner| !inner.contains("-->"));
    let inner = inner.context("give each comment a line of its own")?;
    let (word, value) = inner.split_once(':').unwrap_or((inner, ""));
    let hidden = |text: String| {
        Ok(Some(Action::Run(vec![Command { text, shown: String::new() }], Manner::default())))
    };
    match (word.trim(), value.trim()) {
        ("retry", "") => marks.manner.retry = true,
        ("background", "") => marks.manner.background = true,
        ("fails", "") => marks.manner.fails = true,
        (word, "") => bail!("{word:?} is unknown, or needs a colon and a value"),
        ("fixture", names) => {
            let calls = names.split_whitespace().map(|name| format!("fixture_{name}"));
            return hidden(Vec::from_iter(calls).join(" && "));
        }
        ("run", command) => return hidden(command.to_owned()),
        ("skip", _reason) => marks.skip = true,
        ("file", path) => marks.file = Some(path.to_owned()),
        ("on", host) => {
            let entry = hosts.lines().find(|entry| entry.split(' ').any(|name| name == host));
            let (address, _) = entry.and_then(|it| it.split_once(' ')).context("no such host")?;
            marks.replacements.push(("0.0.0.0".to_owned(), address.to_owned()));
        }
        ("replace", pair) => {
            let (old, new) = pair.split_once("=>").context("write OLD => NEW")?;
            marks.replacements.push((old.trim().to_owned(), new.trim().to_owned()));
        }
        (word, _) => bail!("{word:?} is unknown, or takes no value"),
    }
    Ok(None)
}

fn block(language: &str, text: &str, marks: Marks) -> Result<Option<Action>> {
    let replace = |text: String, (old, new): &(String, String)| text.replace(old, new);
    let text = marks.replacements.iter().fold(text.to_owned(), replace);
    if let Some(path) = marks.file {
        return Ok(Some(Action::Write { path, text }));
    }
    let commands = match language {
        "console" => commands(&text, "$ ")?,
        "sh" => commands(&text, "")?,
        "" | "bash" | "shell" => bail!("name the block's language: console, sh, or such as text"),
        _ => return Ok(None),
    };
    Ok(Some(if marks.skip { Action::Parse(commands) } else { Action::Run(commands, marks.manner) }))
}

fn commands(block: &str, prompt: &str) -> Result<Vec<Command>> {
    let (mut commands, mut lines) = (Vec::<Command>::new(), block.lines());
    while let Some(line) = lines.next() {
        let Some(start) = line.strip_prefix(prompt) else {
            let last = commands.last_mut().context("a console block begins with \"$ \"")?;
            last.shown += &format!("{line}\n");
            continue;
        };
        let mut text = start.to_owned();
        while !is_complete(&text)? {
            let next = lines.next().with_context(|| format!("bash cannot parse: {start}"))?;
            text += &format!("\n{next}");
        }
        if !text.trim().is_empty() && !text.starts_with('#') {
            commands.push(Command { text, shown: String::new() });
        }
    }
    ensure!(!commands.is_empty(), "the block has no command");
    Ok(commands)
}

/// Bash only warns of an open here-document, and says nothing of a final backslash.
fn is_complete(command: &str) -> Result<bool> {
    let parsed = Process::new("bash").env("LC_ALL", "C").args(["-n", "-c", command]).output()?;
    Ok(parsed.stderr.is_empty() && !command.ends_with('\\'))
}
