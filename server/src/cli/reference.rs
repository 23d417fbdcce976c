//! Keeps the manual's reference pages equal to what the code declares. `INSTA_UPDATE=always` rewrites them.

use std::collections::BTreeMap;
use std::{env, fs};

use clap::{Arg, Command, CommandFactory};
use serde_json::Value;

use super::Cli;

fn assert_page(name: &str, text: &str) {
    let path = format!("{}/../docs/{name}", env!("CARGO_MANIFEST_DIR"));
    if env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(&path, text).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap_or_default() == text;
    assert!(is_current, "docs/{name} is out of date; `make snapshots` rewrites it");
}

fn row(arg: &Arg) -> String {
    let value = arg
        .get_value_names()
        .map_or_else(|| arg.get_id().as_str().to_uppercase(), |names| names[0].to_string());
    let usage = match (arg.get_long(), arg.get_action().takes_values()) {
        (Some(flag), true) => format!("--{flag} {value}"),
        (Some(flag), false) => format!("--{flag}"),
        (None, _) => value,
    };
    let default = match arg.get_default_values() {
        [default] => format!("`{}`", default.display()),
        _ if arg.is_required_set() => "required".to_owned(),
        _ => String::new(),
    };
    let mut meaning =
        arg.get_help().map(ToString::to_string).unwrap_or_default().replace('|', "\\|");
    let choices =
        Vec::from_iter(arg.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())));
    if arg.get_action().takes_values() && !choices.is_empty() {
        meaning += &format!(" ({})", choices.join(", "));
    }
    format!("| `{usage}` | {default} | {meaning} |\n")
}

fn describe(command: &Command, path: &str, page: &mut String) {
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    *page += &format!("\n## {path}\n\n{}.\n", about.trim_end_matches('.'));
    let rows: String = command.get_arguments().filter(|arg| !arg.is_hide_set()).map(row).collect();
    if !rows.is_empty() {
        *page += &format!("\n| Argument | Default | Meaning |\n|---|---|---|\n{rows}");
    }
    for below in command.get_subcommands().filter(|below| !below.is_hide_set()) {
        describe(below, &format!("{path} {}", below.get_name()), page);
    }
}

#[test]
fn every_command_and_setting_is_in_the_manual() {
    let mut page = "# Commands and settings\n\nWritten from the code. A setting comes from its flag `--some-flag`, else from the \
        variable\n`ROOST_SOME_FLAG`, else from the key `some-flag` of `--config`. A secret can be given as `@FILE`.\n"
        .to_owned();
    describe(&Cli::command(), "roost", &mut page);
    assert_page("reference-commands.md", &page);
}

#[test]
fn every_route_is_in_the_manual() {
    let document = serde_json::to_value(roost_api::document()).unwrap();
    let entries = |value: &Value| value.as_object().unwrap().clone();
    let mut topics = BTreeMap::<String, String>::new();
    for (path, operations) in entries(&document["paths"]) {
        for (method, operation) in entries(&operations) {
            let [topic, summary] =
                [&operation["tags"][0], &operation["summary"]].map(|text| text.as_str().unwrap());
            let row = format!(
                "| `{} {path}` | {} |\n",
                method.to_uppercase(),
                summary.replace('\n', " ")
            );
            topics.entry(topic[..1].to_uppercase() + &topic[1..]).or_default().push_str(&row);
        }
    }
    let mut page = "# Routes\n\nWritten from the code. Any server's `/api/v1/openapi.json` has every field, and [API and \
        access](api.md)\nthe rules that all routes share.\n"
        .to_owned();
    page.extend(
        topics
            .iter()
            .map(|(topic, rows)| format!("\n## {topic}\n\n| Route | Does |\n|---|---|\n{rows}")),
    );
    assert_page("reference-routes.md", &page);
}
