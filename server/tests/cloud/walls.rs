//! No type is open to a whole crate, and no two modules depend on each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::layout::{entries, root};

const MOST_FILES_WITH_METHODS: usize = 6;
/// The crates whose modules form no cycle.
const LAYERED: [&str; 2] = ["state", "cloud"];
/// The most that each of these subjects of the state crate exports.
const FACES: [(&str, usize); 4] =
    [("access", 36), ("alerting", 52), ("rehearsal", 12), ("sites", 16)];

/// Each file of a crate with its code, less comments and inline tests.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let read = |path: PathBuf| {
        if path.is_dir() {
            return sources(&path);
        }
        let text = fs::read_to_string(&path).unwrap_or_default();
        let lines = text
            .lines()
            .take_while(|line| *line != "mod tests {")
            .filter(|line| !line.trim_start().starts_with("//"));
        vec![(path, Vec::from_iter(lines).join("\n"))]
    };
    entries(folder).into_iter().flat_map(read).collect()
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

#[test]
fn no_type_has_methods_in_more_than_a_handful_of_files() {
    for folder in entries(&root().join("crates"))
        .into_iter()
        .chain(["app", "server"].map(|it| root().join(it)))
    {
        let mut files = BTreeMap::<_, BTreeSet<_>>::new();
        for (path, code) in sources(&folder.join("src")) {
            for line in
                code.lines().filter(|line| line.starts_with("impl") && !line.contains(" for "))
            {
                let name = line
                    .split_once("> ")
                    .filter(|_| line.starts_with("impl<"))
                    .map_or(&line[5..], |it| it.1);
                files.entry(first_word(name).to_owned()).or_default().insert(path.clone());
            }
        }
        files.retain(|_, files| files.len() > MOST_FILES_WITH_METHODS);
        assert!(files.is_empty(), "{files:#?}");
    }
}

/// Whether the modules in a folder, which name each other after `prefix`, form no cycle; if they do, its members.
fn cycle_among(folder: &Path, prefix: &str) -> Vec<String> {
    let mut uses = BTreeMap::<String, BTreeSet<String>>::new();
    for (path, code) in sources(folder) {
        let module = first_word(path.strip_prefix(folder).unwrap().to_str().unwrap());
        let named = code.split(prefix).skip(1).map(first_word).filter(|it| *it != module);
        uses.entry(module.to_owned()).or_default().extend(named.map(str::to_owned));
    }
    while let Some(leaf) =
        uses.iter().find(|(_, used)| !used.iter().any(|it| uses.contains_key(it)))
    {
        uses.remove(&leaf.0.clone());
    }
    uses.into_keys().collect()
}

#[test]
fn the_modules_of_the_core_form_no_cycle() {
    for source in LAYERED.map(|name| root().join("crates").join(name).join("src")) {
        assert_eq!(cycle_among(&source, "crate::"), [""; 0], "in {}", source.display());
        for folder in entries(&source).into_iter().filter(|it| it.is_dir()) {
            assert_eq!(cycle_among(&folder, "super::"), [""; 0], "in {}", folder.display());
        }
        // A name from the crate's root would hide which module it is from.
        for (path, code) in sources(&source) {
            let hides =
                code.split("crate::").skip(1).any(|rest| !rest.starts_with(char::is_lowercase));
            assert!(!hides, "{} takes a name from the crate's root", path.display());
        }
    }
}

#[test]
fn each_subject_has_a_small_face() {
    for (subject, most) in FACES {
        let code =
            fs::read_to_string(root().join(format!("crates/state/src/{subject}/mod.rs"))).unwrap();
        assert!(!code.contains("pub mod") && !code.contains('*'), "{subject} is open");
        let exports = code.split("pub use").skip(1).map(|it| it.split(';').next().unwrap());
        let names =
            exports.flat_map(|it| it.split(',')).filter(|it| it.contains(char::is_alphabetic));
        assert!(names.count() <= most, "{subject} exports more than {most} names");
    }
}
