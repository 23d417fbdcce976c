//! `--config FILE`: TOML whose keys are the command's flags. Its values become the flags' defaults.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{ArgMatches, Command};
use toml::{Table, Value};

/// The id of a `--config` that names a server's file, for another command than `roost server`.
pub const SERVER_CONFIG: &str = "server_config";
/// All that such a command takes from the file. The server's `name` and `group` must not become a token's.
const DATABASE_FLAGS: [&str; 3] = ["database-url", "data-dir", "secret-key"];

pub fn apply(command: Command) -> Result<Command> {
    let Ok(matches) = command.clone().ignore_errors(true).try_get_matches() else {
        return Ok(command);
    };
    if let Some(path) = server_config(&matches) {
        return find_database(command, &matches, path)
            .with_context(|| format!("in {}", path.display()));
    }
    let (name, arguments) = matches.subcommand().unzip();
    let Ok(Some(path)) = arguments.unwrap_or(&matches).try_get_one::<PathBuf>("config") else {
        return Ok(command);
    };
    let configured = |command: Command, title: &str| {
        read(path)
            .and_then(|settings| configure(command, title, settings))
            .with_context(|| format!("in {}", path.display()))
    };
    let program = command.get_name().to_owned();
    let Some((name, subcommand)) = name.and_then(|it| Some((it, command.find_subcommand(it)?)))
    else {
        return configured(command, &program);
    };
    let subcommand = configured(subcommand.clone(), &format!("{program} {name}"))?;
    Ok(command.mut_subcommand(name, |_| subcommand))
}

fn server_config(matches: &ArgMatches) -> Option<&PathBuf> {
    match matches.subcommand() {
        Some((_, below)) => server_config(below),
        None => matches.try_get_one(SERVER_CONFIG).ok().flatten(),
    }
}

/// Gives the innermost command the database of the server whose file is at `path`.
fn find_database(command: Command, matches: &ArgMatches, path: &Path) -> Result<Command> {
    if let Some((name, below)) = matches.subcommand()
        && let Some(subcommand) = command.find_subcommand(name).cloned()
    {
        let subcommand = find_database(subcommand, below, path)?;
        return Ok(command.mut_subcommand(name, |_| subcommand));
    }
    let settings = read(path)?
        .into_iter()
        .filter(|(key, _)| DATABASE_FLAGS.contains(&key.replace('_', "-").as_str()));
    configure(command, "roost server", settings.collect())
}

fn read(path: &Path) -> Result<Table> {
    let text = std::fs::read_to_string(path)?;
    // toml's own report quotes the line, which may hold a secret.
    text.parse().map_err(|error: toml::de::Error| {
        let line = error
            .span()
            .map_or(1, |span| text.bytes().take(span.start).filter(|b| *b == b'\n').count() + 1);
        anyhow::anyhow!("line {line} is not valid TOML: {}", error.message())
    })
}

/// `title` is the command as it is typed.
fn configure(mut command: Command, title: &str, settings: Table) -> Result<Command> {
    for (key, value) in settings {
        let flag = key.replace('_', "-");
        let is_named = |arg: &&clap::Arg| arg.get_long() == Some(&flag) || arg.get_id() == &key;
        let Some(id) =
            command.get_arguments().filter(|arg| arg.get_id() != "config").find(is_named)
        else {
            bail!("{key} is not a setting of `{title}`; `{title} --help` lists them");
        };
        let id = id.get_id().clone();
        command = command.mut_arg(&id, |arg| {
            // The help never shows a switch's default, and clap panics if told to hide it.
            let is_shown = arg.get_action().takes_values();
            arg.required(false).default_values(words(value)).hide_default_value(is_shown)
        });
        check(&command, &id).with_context(|| format!("{key} is not valid"))?;
    }
    Ok(command)
}

/// A value as it would be typed: an array is a repeated flag, and a table one `KEY=VALUE` for each entry.
fn words(value: Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(values) => values.into_iter().flat_map(words).collect(),
        Value::Table(table) => table
            .into_iter()
            .map(|(key, value)| format!("{key}={}", words(value).concat()))
            .collect(),
        other => vec![other.to_string()],
    }
}

/// Parses one setting alone, so that a bad value is blamed on the file and not on a flag that nobody typed.
fn check(command: &Command, id: &clap::Id) -> Result<()> {
    let setting =
        command.get_arguments().filter(|arg| arg.get_id() == id).map(|arg| arg.clone().env(None));
    let Err(error) = Command::new("roost").args(setting).try_get_matches_from(["roost"]) else {
        return Ok(());
    };
    match std::error::Error::source(&error) {
        Some(cause) => bail!("{cause}"),
        None => bail!("{}", error.kind()),
    }
}
