//! `roost failover` and `roost-agent failover`

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use roost_model::words::{count, span};
use roost_process::print;

use crate::Listed;
use crate::control::{self, Checked, Order};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    action: Action,
    /// The agent's data directory
    #[arg(long, value_name = "DIR", default_value = "data")]
    data_dir: PathBuf,
}

#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
struct Action {
    /// Print its failover list and its current server; if it is stopped, they are read from disk
    #[arg(long)]
    list: bool,
    /// Try every server on its list, and exit with 1 if any would not take the agent
    #[arg(long)]
    check: bool,
    /// Unpin it, and send it home
    #[arg(long)]
    reset: bool,
    /// Pin it to one server, given by name or as ADDRESS:PORT, until that server fails or is drained
    #[arg(long, value_name = "SERVER")]
    switch: Option<String>,
}

pub async fn run(Args { action, data_dir }: Args) -> Result<()> {
    let order = match action {
        Action { switch: Some(server), .. } => Order::Switch(server),
        Action { reset: true, .. } => Order::Reset,
        Action { check: true, .. } => return check(&data_dir).await,
        Action { .. } => return list(&data_dir).await,
    };
    print(control::order(&data_dir, order).await?.map_err(|why| anyhow!(why))?)
}

async fn list(data_dir: &Path) -> Result<()> {
    let (standing, running) = control::list(data_dir).await?;
    let note = |(place, listed): (usize, &Listed)| {
        let is = |name: &Option<_>| name.is_some() && *name == listed.name;
        let notes = [
            ("primary", place == 0),
            ("current", running && is(&standing.current)),
            ("pinned", is(&standing.pinned)),
        ];
        notes
            .iter()
            .filter(|(_, holds)| *holds)
            .map(|(note, _)| *note)
            .collect::<Vec<_>>()
            .join(", ")
    };
    print_table(standing.list.iter().zip(standing.list.iter().enumerate().map(note)).collect())?;
    print(match (standing.current, running) {
        (Some(server), true) => format!("Current server: {server}"),
        (None, true) => "Current server: none; the agent is polling its list".to_owned(),
        (Some(server), false) => format!("The agent is stopped. Last server: {server}"),
        (None, false) => "The agent is stopped.".to_owned(),
    })
}

async fn check(data_dir: &Path) -> Result<()> {
    let checked = control::check(data_dir).await?;
    let note = |Checked { outcome, .. }: &Checked| match outcome {
        Ok(took) => format!("ok, {}", span(*took)),
        Err(why) => format!("failed: {why}"),
    };
    print_table(checked.iter().map(|checked| (&checked.server, note(checked))).collect())?;
    let failed = checked.iter().filter(|checked| checked.outcome.is_err()).count();
    ensure!(
        failed == 0,
        "{failed} of {} would not take this agent",
        count(checked.len(), "server")
    );
    Ok(())
}

fn print_table(rows: Vec<(&Listed, String)>) -> Result<()> {
    let name = |listed: &Listed| listed.name.as_ref().map_or("-".to_owned(), ToString::to_string);
    let names = rows.iter().map(|(listed, _)| name(listed).len()).max().unwrap_or(0);
    let endpoints =
        rows.iter().map(|(listed, _)| listed.endpoint.to_string().len()).max().unwrap_or(0);
    rows.iter().zip(1..).try_for_each(|((listed, note), place)| {
        print(
            format!("{place}. {:names$}  {:endpoints$}  {note}", name(listed), listed.endpoint)
                .trim_end(),
        )
    })
}
