//! Reads the doc comments that no macro passes on, so that the binary and the console need not carry them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use regex::Regex;

use super::root;

/// The text of each file under a folder of the repository.
pub fn files(folder: impl AsRef<Path>) -> Vec<String> {
    let paths = fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| !path.ends_with("tests.rs"));
    paths
        .flat_map(
            |path| {
                if path.is_dir() { files(path) } else { vec![fs::read_to_string(path).unwrap()] }
            },
        )
        .collect()
}

fn comments(code: &str, marker: &str) -> String {
    let lines = code.lines().filter_map(|line| line.trim_start().strip_prefix(marker));
    Vec::from_iter(lines.map(|line| line.strip_prefix(' ').unwrap_or(line))).join("\n")
}

/// A module's opening comment, less the first paragraph, which is for those who read the code.
pub fn introduction(file: &str) -> String {
    let comment = comments(&fs::read_to_string(root().join(file)).unwrap(), "//!");
    comment.split_once("\n\n").map(|(_, rest)| rest.to_owned()).unwrap_or_default()
}

/// The doc comment at the end of `code`, above any attributes.
pub fn last_doc(code: &str) -> String {
    let is_part =
        |line: &&str| line.trim_start().starts_with("///") || line.trim_start().starts_with("#[");
    let mut lines = Vec::from_iter(code.trim_end().lines().rev().take_while(is_part));
    lines.reverse();
    comments(&lines.join("\n"), "///")
}

pub struct WordEnum {
    pub doc: String,
    /// Each word, with its doc comment.
    pub words: Vec<(String, String)>,
}

/// Every `word_enum!` of the model, by name.
pub fn word_enums() -> BTreeMap<String, WordEnum> {
    let declaration = Regex::new(r"(?ms)^word_enum! \{\n(.*?)^    (\w+) \{\n(.*?)^    \}").unwrap();
    let variant = Regex::new(r#"(?m)^ +\w+ = "(.+)",$"#).unwrap();
    let mut all = BTreeMap::new();
    for code in files("crates/model/src") {
        for (_, [above, name, body]) in declaration.captures_iter(&code).map(|it| it.extract()) {
            let words = variant
                .captures_iter(body)
                .map(|it| (it[1].to_owned(), last_doc(&body[..it.get(0).unwrap().start()])));
            all.insert(name.to_owned(), WordEnum { doc: last_doc(above), words: words.collect() });
        }
    }
    all
}
