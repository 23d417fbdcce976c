//! Tables for people, and JSON for scripts.

use std::fmt::Display;

use anyhow::Result;
use comfy_table::{Table, presets};
use roost_client::Client;
use roost_model::words::one_line;
use serde::Serialize;
use url::form_urlencoded;

use crate::flags::values::Remote;
use crate::process::print;

const LONGEST_CELL: usize = 260;

#[derive(Debug, clap::Args)]
pub struct Api {
    #[command(flatten)]
    remote: Remote,
    /// Print JSON, for scripts
    #[arg(long)]
    pub json: bool,
}

impl Api {
    pub fn client(&self) -> Result<Client> {
        self.remote.client()
    }

    /// Prints an answer as JSON, or as the `lines` that say it to a person.
    pub fn show<T: Serialize>(
        &self,
        answer: &T,
        lines: impl FnOnce(&T) -> Vec<String>,
    ) -> Result<()> {
        print(if self.json {
            serde_json::to_string_pretty(answer)?
        } else {
            lines(answer).join("\n")
        })
    }
}

/// A cell can hold what an agent or a probed host said, so none may steer the terminal.
pub fn table<const N: usize>(
    titles: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(titles.map(str::to_uppercase));
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| one_line(&cell, LONGEST_CELL))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

pub fn joined<T: Display>(items: impl IntoIterator<Item = T>, between: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(between)
}

/// `route` with those of `parameters` that have a value.
pub fn with_query<const N: usize>(route: &str, parameters: [(&str, Option<String>); N]) -> String {
    let given = parameters.into_iter().filter_map(|(key, value)| Some((key, value?)));
    format!(
        "{route}?{}",
        form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
    )
}
