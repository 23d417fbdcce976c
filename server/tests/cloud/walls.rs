//! No type is open to a whole crate, and no two modules depend on each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::layout::{entries, root};

const MOST_FILES_WITH_METHODS: usize = 6;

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

fn crates() -> impl Iterator<Item = PathBuf> {
    entries(&root().join("crates")).into_iter().chain(["app", "server"].map(|it| root().join(it)))
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

#[test]
fn no_type_has_methods_in_more_than_a_handful_of_files() {
    for folder in crates() {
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

/// The first word of each path in what follows `crate::`, which may be a list in braces.
fn first_words(paths: &str) -> Vec<&str> {
    let (mut depth, mut words) = (0, vec![first_word(paths)]);
    for (at, letter) in paths.char_indices() {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        match (depth, letter) {
            (0, _) => break,
            (1, '{' | ',') => words.push(first_word(paths[at + 1..].trim_start())),
            _ => {}
        }
    }
    words
}

/// The modules in a folder, which name each other after `prefix`, that are in a cycle or depend on one.
fn cycle_among(folder: &Path, prefix: &str) -> Vec<String> {
    let (mut uses, mut homes) = (BTreeMap::<String, BTreeSet<String>>::new(), BTreeMap::new());
    for (path, code) in sources(folder) {
        let within = path.strip_prefix(folder).unwrap().to_str().unwrap();
        let module = first_word(within);
        if ["lib", "main", "mod"].contains(&module) {
            // A name that the root passes on counts as its own module's.
            for export in code.split("use ").skip(1).map(|it| it.trim_start_matches("self::")) {
                let names = first_words(export.split_once("::").map_or("", |it| it.1));
                homes.extend(
                    names.into_iter().map(|name| (name.to_owned(), first_word(export).to_owned())),
                );
            }
        } else if prefix == "crate::" || !within.contains('/') || within.ends_with("/mod.rs") {
            let named = code.split(prefix).skip(1).flat_map(first_words);
            uses.entry(module.to_owned()).or_default().extend(named.map(str::to_owned));
        }
    }
    homes.retain(|name, _| !name.is_empty() && !uses.contains_key(name));
    for (module, used) in &mut uses {
        *used = used
            .iter()
            .map(|it| homes.get(it).unwrap_or(it))
            .filter(|it| *it != module)
            .cloned()
            .collect();
    }
    while let Some(leaf) =
        uses.iter().find(|(_, used)| !used.iter().any(|it| uses.contains_key(it)))
    {
        uses.remove(&leaf.0.clone());
    }
    uses.into_keys().collect()
}

#[test]
fn the_modules_of_a_crate_form_no_cycle() {
    let (mut cycles, mut folders) =
        (BTreeMap::new(), Vec::from_iter(crates().map(|it| (it.join("src"), "crate::"))));
    while let Some((folder, prefix)) = folders.pop() {
        folders.extend(
            entries(&folder).into_iter().filter(|it| it.is_dir()).map(|it| (it, "super::")),
        );
        cycles.insert(folder.clone(), cycle_among(&folder, prefix));
    }
    cycles.retain(|_, modules| !modules.is_empty());
    assert!(cycles.is_empty(), "{cycles:#?}");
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
