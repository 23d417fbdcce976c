//! `roost plan`

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::hash::Hash;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use roost_model::layout::Layout;

use crate::process::print;

const LARGEST_FILE: u64 = 256 * 1024 * 1024;
const MOST_SERVERS: usize = 1_000;
const MOST_LIST_ENTRIES: usize = 50_000_000;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A topology as JSON, or - for standard input
    ///
    /// For example: `{"servers": [{"name": "east-1", "group": "east", "weight": 1}], "agents": [{"name": "web-01",
    /// "group": "east", "failover_list": ["east-1"]}]}`
    ///
    /// Only the names are required. A weight is a whole number from 1 to 1000, and is 1 by default. A
    /// `failover_list` is the agent's present list, which may be partial, repeat a server or name one that is gone.
    ///
    /// The command prints the same topology with the planned lists. To see what a new server would move, add it to
    /// that output and plan again.
    file: PathBuf,
}

pub fn run(Args { file }: &Args) -> Result<()> {
    let source: io::Result<Box<dyn Read>> = match file.to_str() {
        Some("-") => Ok(Box::new(io::stdin())),
        _ => File::open(file).map(|file| Box::new(file) as _),
    };
    let layout = source.map_err(anyhow::Error::from).and_then(read);
    let mut layout = layout.with_context(|| format!("cannot plan {}", file.display()))?;

    let lists = roost_engine::planner::plan(&layout);
    layout.agents.iter_mut().zip(lists).for_each(|(agent, list)| agent.failover_list = list);
    print(serde_json::to_string_pretty(&layout)?)
}

fn read(source: impl Read) -> Result<Layout> {
    let mut bytes = Vec::new();
    let size = source.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    ensure!(size as u64 <= LARGEST_FILE, "a topology is at most {} MiB", LARGEST_FILE >> 20);

    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !text.trim_start().starts_with('['),
        "a topology is a JSON object with servers and agents, not an array"
    );
    let mut json = serde_json::Deserializer::from_str(&text);
    let layout: Layout =
        serde_path_to_error::deserialize(&mut json).map_err(|error| anyhow!("{error}"))?;
    json.end()?;

    let (servers, agents) = (layout.servers.len(), layout.agents.len());
    ensure!(servers > 0 || agents == 0, "it has agents but no servers");
    ensure!(servers <= MOST_SERVERS, "it has {servers} servers, and the limit is {MOST_SERVERS}");
    ensure!(
        servers * agents <= MOST_LIST_ENTRIES,
        "servers times agents is past the limit of {MOST_LIST_ENTRIES}"
    );
    check_unique("server", layout.servers.iter().map(|server| &server.name))?;
    check_unique("agent", layout.agents.iter().map(|agent| &agent.name))?;
    Ok(layout)
}

fn check_unique<T: Eq + Hash + Display + Copy>(
    what: &str,
    mut names: impl Iterator<Item = T>,
) -> Result<()> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => bail!("the {what} {name} is a duplicate; each name must be unique"),
        None => Ok(()),
    }
}
