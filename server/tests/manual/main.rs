//! The manual is true: its commands run and print what it shows, its links lead somewhere, and it is short.
//!
//! Pages are read at run time, so editing one needs no build. CONTRIBUTING.md describes how to write them.

mod output;
mod page;
mod run;
mod shape;
mod shell;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result};
use libtest_mimic::{Arguments, Trial};

fn main() -> Result<ExitCode> {
    let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let docs = env::var_os("MANUAL_DOCS").map_or_else(own, PathBuf::from);
    let docs = docs.canonicalize().with_context(|| format!("cannot open {}", docs.display()))?;

    let mut tests = vec![
        test("every_link_leads_to_a_file_and_a_heading", &docs, shape::check_links),
        test("every_page_is_in_the_index", &docs, shape::check_index),
        test("it_keeps_to_its_word_limit", &docs, shape::check_length),
        test("every_kind_of_alert_has_a_section", &docs, shape::check_alert_sections),
        test("shown_output_is_compared_fairly", &docs, |_| output::check_examples()),
    ];
    for page in pages_under(&docs)? {
        let name = page.strip_prefix(&docs)?.display().to_string();
        if name == "tutorial.md" || name.starts_with("tasks/") {
            tests.push(test(&name, &docs, move |docs| run::page(docs, &page)));
        }
    }

    let mut arguments = Arguments::from_args();
    arguments.filter = arguments.filter.or_else(|| env::var("MANUAL_PAGE").ok());
    Ok(libtest_mimic::run(&arguments, tests).exit_code())
}

fn test(
    name: &str,
    docs: &Path,
    check: impl FnOnce(&Path) -> Result<()> + Send + 'static,
) -> Trial {
    let docs = docs.to_owned();
    Trial::test(name, move || check(&docs).map_err(|error| format!("{error:#}").into()))
}

fn pages_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut pages = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            pages.extend(pages_under(&path)?);
        } else if is_page(&path) {
            pages.push(path);
        }
    }
    pages.sort();
    Ok(pages)
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "md")
}
