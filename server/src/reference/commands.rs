//! The page of commands: all that each one's `--help` says.

use clap::builder::StyledStr;
use clap::{Arg, Command, CommandFactory};

use super::{assert_page, code, paragraph, table};
use crate::cli::Cli;

fn plain(text: Option<&StyledStr>) -> String {
    text.map(ToString::to_string).unwrap_or_default()
}

fn row(arg: &Arg) -> [String; 3] {
    let value = arg
        .get_value_names()
        .map_or_else(|| arg.get_id().as_str().to_uppercase(), |names| names[0].to_string());
    let usage = match (arg.get_long(), arg.get_action().takes_values()) {
        (Some(flag), true) => format!("--{flag} {value}"),
        (Some(flag), false) => format!("--{flag}"),
        (None, _) => value,
    };
    let default = match arg.get_default_values() {
        [default] => code(default.display()),
        _ if arg.is_required_set() => "required".to_owned(),
        _ => String::new(),
    };
    let mut meaning = plain(arg.get_long_help().or(arg.get_help())).replace("\n\n", "<br>");
    let choices = Vec::from_iter(arg.get_possible_values().iter().map(|it| code(it.get_name())));
    if arg.get_action().takes_values() && !choices.is_empty() {
        meaning += &format!(" ({})", choices.join(", "));
    }
    [code(usage), default, meaning]
}

fn describe(command: &Command, path: &str) -> String {
    let arguments = command.get_arguments().filter(|arg| !arg.is_hide_set());
    let below = command.get_subcommands().filter(|below| !below.is_hide_set());
    [
        format!("## {path}\n\n"),
        paragraph(&plain(command.get_long_about().or(command.get_about()))),
        table(["Argument", "Default", "Meaning"], arguments.map(row)),
        paragraph(&plain(command.get_after_long_help().or(command.get_after_help()))),
        below.map(|below| describe(below, &format!("{path} {}", below.get_name()))).collect(),
    ]
    .concat()
}

#[test]
fn commands() {
    let rules = "A setting comes from its flag `--some-flag`, else from the variable `ROOST_SOME_FLAG`, else from the \
        key `some-flag` of `--config`. A secret can be given as `@FILE`.";
    let body = paragraph(rules) + &describe(&Cli::command(), "roost");
    assert_page("commands.md", "Commands and settings", &body);
}
