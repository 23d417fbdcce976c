//! Reads the command line. A setting comes from its flag, else its `ROOST_*` variable, else `--config`.

use anyhow::{Result, ensure};
use clap::builder::BoolishValueParser;
use clap::{ArgAction, ArgMatches};
use roost_model::Secret;

use crate::config;

/// Ends the process if its flags are wrong, or ask for help.
pub fn parse(command: clap::Command) -> Result<ArgMatches> {
    Ok(config::apply(with_variables(command))?.get_matches())
}

/// Gives every `--some-flag` the variable `ROOST_SOME_FLAG`.
fn with_variables(command: clap::Command) -> clap::Command {
    command.mut_subcommands(with_variables).mut_args(|arg| {
        let Some(flag) = arg.get_long() else { return arg };
        let variable = format!("ROOST_{}", flag.to_uppercase().replace('-', "_"));
        let is_switch = matches!(arg.get_action(), ArgAction::SetTrue);
        // Values from the environment or a file may be secrets, so the help shows neither.
        let arg = arg.env(variable).hide_env_values(true);
        if is_switch { arg.value_parser(BoolishValueParser::new()) } else { arg }
    })
}

/// A secret, or `@FILE` for one that is kept out of the list of processes.
pub fn secret(given: &str) -> Result<Secret> {
    let Some(path) = given.strip_prefix('@') else { return Ok(given.trim().into()) };
    let bytes =
        std::fs::read(path).map_err(|cause| anyhow::anyhow!("cannot read {path}: {cause}"))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let secret = text.trim();
    ensure!(!secret.is_empty(), "{path} is empty");
    Ok(secret.into())
}
