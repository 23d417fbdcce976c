//! Keeps `docs/reference` equal to what the code declares. `INSTA_UPDATE=always` rewrites it.

mod api;
mod commands;
mod source;
mod tables;

use std::path::{Path, PathBuf};
use std::{env, fs};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn assert_page(name: &str, title: &str, body: &str) {
    let text = format!(
        "# {title}\n\n<!-- `make snapshots` writes this page from the code. -->\n\n{}\n",
        body.trim()
    );
    let path = root().join("docs/reference").join(name);
    if env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(&path, &text).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap_or_default() == text;
    assert!(is_current, "docs/reference/{name} is out of date; `make snapshots` rewrites it");
}

/// Text with a blank line after it, or nothing.
fn paragraph(text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!("{}\n\n", text.trim()) }
}

/// A table, or nothing if it has no rows.
fn table<const N: usize>(heads: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let cell = |text: String| Vec::from_iter(text.split_whitespace()).join(" ").replace('|', "\\|");
    let rows: String =
        rows.into_iter().map(|row| format!("| {} |\n", row.map(cell).join(" | "))).collect();
    if rows.is_empty() {
        return rows;
    }
    format!("| {} |\n|{}\n{rows}\n", heads.join(" | "), "---|".repeat(N))
}

fn code(text: impl std::fmt::Display) -> String {
    format!("`{text}`")
}
