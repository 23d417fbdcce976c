//! The repository keeps the shape that docs/architecture.md describes.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// What each crate may use besides `model`. `server` wires, and may use all.
const ARROWS: &[(&str, &[&str])] = &[
    ("model", &[]),
    ("picture", &[]),
    ("app", &["picture"]),
    ("link", &[]),
    ("engine", &[]),
    ("state", &["engine"]),
    ("store", &["state", "tls"]),
    ("tls", &[]),
    ("probe", &["tls"]),
    ("client", &["tls"]),
    ("process", &[]),
    ("agent", &["engine", "link", "probe", "process", "tls"]),
    ("federation", &["client"]),
    ("cloud", &["client", "engine", "federation", "link", "probe", "state", "store", "tls"]),
    ("api", &["cloud", "link", "state"]),
    ("testkit", &["client", "store"]),
    ("fuzz", &["link"]),
];

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn dependencies(folder: &Path) -> Vec<String> {
    let manifest: toml::Table =
        fs::read_to_string(folder.join("Cargo.toml")).unwrap().parse().unwrap();
    manifest["dependencies"].as_table().unwrap().keys().cloned().collect()
}

#[test]
fn arrows_point_one_way() {
    for folder in entries(&root().join("crates")).into_iter().chain([root().join("app")]) {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let (_, allowed) = ARROWS.iter().find(|(known, _)| *known == name).unwrap();
        for used in dependencies(&folder) {
            let is_allowed = match used.strip_prefix("roost-") {
                Some(used) => used == "model" || allowed.contains(&used),
                None => used != "sqlx" || ["store", "testkit"].contains(&name),
            };
            assert!(is_allowed, "{name} may not use {used}");
        }
    }
}

#[test]
fn the_engine_has_no_clock_no_chance_and_no_io() {
    let engine = root().join("crates/engine");
    assert!(!dependencies(&engine).iter().any(|used| ["tokio", "rand"].contains(&used.as_str())));
    assert_lacks(&engine.join("src"), &["::now(", "std::fs", "std::net", "std::thread", "new_v4"]);
}

#[test]
fn the_state_has_no_clock_and_no_io() {
    let tree = std::process::Command::new(env!("CARGO"))
        .args([
            "tree",
            "--package",
            "roost-state",
            "--edges",
            "normal",
            "--prefix",
            "none",
            "--offline",
        ])
        .output()
        .unwrap();
    let tree = String::from_utf8(tree.stdout).unwrap();
    assert!(
        tree.contains("roost-engine") && !tree.contains("tokio") && !tree.contains("sqlx"),
        "{tree}"
    );
    assert_lacks(
        &root().join("crates/state/src"),
        &["::now(", "std::fs", "std::net", "std::thread"],
    );
}

#[test]
fn decisions_about_alerts_draw_their_ids_from_the_draft() {
    for subject in ["alerting", "incidents"] {
        assert_lacks(&root().join("crates/state/src").join(subject), &["new_v4"]);
    }
}

#[test]
fn no_released_migration_has_been_edited() {
    let mut files = entries(&root().join("crates/store/migrations"));
    files.sort();
    let released = Vec::from_iter(files[..7].iter().flat_map(|file| fs::read(file).unwrap()));
    assert_eq!(
        hex::encode(Sha256::digest(released)),
        "a639e3a72271da472dfcda7a400380448df1ad61986ffa5e1fcfabde382ff4f9"
    );
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let files = |path: PathBuf| if path.is_dir() { files_under(&path) } else { vec![path] };
    entries(folder).into_iter().flat_map(files).collect()
}

fn assert_lacks(folder: &Path, words: &[&str]) {
    for path in files_under(folder) {
        let code = fs::read_to_string(&path).unwrap();
        for word in words {
            assert!(!code.contains(word), "{} has {word}", path.display());
        }
    }
}

/// The tests that a file declares: by an attribute, by `test_on!`, or by a title for Playwright.
fn tests_in(code: &str) -> Vec<&str> {
    let marked = code.split("#[test]").skip(1).chain(code.split("#[tokio::test").skip(1));
    let marked = marked.filter_map(|rest| rest.split_once("fn ")?.1.split('(').next());
    let lists = code.split("test_on!").skip(1);
    let lists = lists.filter_map(|rest| rest.split_once(':')?.1.split('}').next());
    let listed = lists.flat_map(|list| list.split(',')).map(str::trim);
    let titled = code.split("test(\"").skip(1).filter_map(|rest| rest.split('"').next());
    marked.chain(listed).chain(titled).collect()
}

#[test]
fn every_test_that_a_security_claim_names_exists() {
    let files = ["crates", "server", "end2end/tests"]
        .into_iter()
        .flat_map(|folder| files_under(&root().join(folder)))
        .filter(|path| path.extension().is_some_and(|ending| ending == "rs" || ending == "ts"));
    let sources = Vec::from_iter(files.map(|path| fs::read_to_string(path).unwrap()));
    let tests = Vec::from_iter(sources.iter().flat_map(|code| tests_in(code)));

    let page = fs::read_to_string(root().join("server/tests/security-claims.md")).unwrap();
    let tables = page.split("| Claim | Test |").skip(1);
    let rows = tables.flat_map(|rest| rest.lines().skip(2).take_while(|row| row.starts_with('|')));
    let cells = rows.filter_map(|row| row.rsplit('|').nth(1));
    let mut named = Vec::from_iter(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)));
    assert!(!named.is_empty(), "security-claims.md has no table of claims and tests");
    named.retain(|name| !tests.contains(name));
    assert!(named.is_empty(), "security-claims.md names tests that do not exist: {named:#?}");
}
