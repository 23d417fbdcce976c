//! What the commands that move agents share, and the plainest of them: `roost maintenance`.

use std::time::{Duration, Instant};

use anyhow::Result;
use roost_client::{Error, Method};
use roost_model::words::{list, number};
use roost_model::{
    CheckShift, FieldChange, Intent, Pace, Preview, Progress, Server, ServerName, ServerPatch,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::follow::LOOK_INTERVAL;
use super::forecast;
use super::output::{Api, or_dash, table, with_query};

const RESTART: Duration = Duration::from_secs(30);

#[derive(Debug, clap::Args)]
pub struct Changing {
    /// Show what it would do, and do nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Refuse if the cloud has changed since the dry run that printed this version
    #[arg(long, value_name = "VERSION")]
    if_version: Option<String>,
    #[command(flatten)]
    pub api: Api,
}

impl Changing {
    pub fn path(&self, route: &str, rate: Option<u32>) -> String {
        with_query(
            route,
            [
                ("dry_run", self.dry_run.then(|| true.to_string())),
                ("if_version", self.if_version.clone()),
                ("per_minute", rate.map(|rate| rate.to_string())),
            ],
        )
    }

    /// What was done. The answer to a dry run is printed, and nothing was.
    pub fn made<T: DeserializeOwned>(&self, answer: Value) -> Result<Option<T>> {
        if self.dry_run {
            return self.api.show(&serde_json::from_value(answer)?, preview).map(|()| None);
        }
        Ok(Some(serde_json::from_value(answer)?))
    }
}

// A change that gives agents new primaries.
#[derive(Debug, clap::Args)]
pub struct Paced {
    /// How many agents move in a minute, to their new primaries
    #[arg(long, value_name = "N")]
    pub rate: Option<u32>,
    #[command(flatten)]
    pub changing: Changing,
}

fn preview(preview: &Preview) -> Vec<String> {
    if preview.events.is_empty() {
        return vec!["Nothing would change.".to_owned()];
    }
    let change = |it: &FieldChange| {
        let subject = format!("{} {}", it.subject_kind, it.subject);
        [subject, it.field.clone(), or_dash(it.before.as_ref()), or_dash(it.after.as_ref())]
    };
    let mut lines = vec!["A dry run. It would record:".to_owned()];
    lines.extend(preview.events.iter().map(|event| format!("  {event}")));
    if !preview.changes.is_empty() {
        let changes = preview.changes.iter().map(change);
        lines.extend([String::new(), table(["of", "field", "before", "after"], changes)]);
    }
    if let rest @ 1.. = preview.change_count.saturating_sub(preview.changes.len()) {
        lines.push(format!("and {rest} more"));
    }
    lines.push(String::new());
    lines.extend(forecast::lines(&preview.forecast));
    lines.push(String::new());
    lines.extend(preview.checks.iter().flat_map(CheckShift::sentences));
    lines.extend(preview.cautions.iter().map(|caution| format!("Caution: {caution}")));
    lines.push(format!("To do exactly this, run it again with --if-version {}", preview.version));
    lines
}

#[derive(Debug, clap::Args)]
pub struct MaintenanceArgs {
    /// The server that enters or leaves maintenance
    #[arg(value_name = "SERVER")]
    name: ServerName,
    /// Bring it back to normal, after waiting up to half a minute for it to be running
    #[arg(long, conflicts_with = "reason")]
    end: bool,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Even if it is the last normal server, or with --end, if it is not running
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    changing: Changing,
}

pub async fn maintenance(
    MaintenanceArgs { name, end, reason, force, changing }: MaintenanceArgs,
) -> Result<()> {
    let mode = Some(if end { Intent::Normal } else { Intent::Maintenance });
    let patch = ServerPatch { mode, reason, force, ..ServerPatch::default() };
    let path = changing.path(&format!("servers/{name}"), None);
    let (client, began) = (changing.api.client()?, Instant::now());
    let answer = loop {
        match client.send(Method::PATCH, &path, &patch).await {
            // It has most likely just been restarted.
            Err(Error::Refused(problem))
                if end
                    && problem.can_be_forced()
                    && !changing.dry_run
                    && began.elapsed() < RESTART =>
            {
                tokio::time::sleep(LOOK_INTERVAL).await;
            }
            answer => break answer?,
        }
    };
    changing.made(answer)?.map_or(Ok(()), |server| changing.api.show(&server, describe_mode))
}

/// How a server stands with its drain or its maintenance.
pub fn describe_mode(Server { name, mode, drain, maintenance, .. }: &Server) -> Vec<String> {
    vec![match (drain, maintenance) {
        (Some(drain), _) => {
            format!("{name}'s drain is {}.", account(drain.pace, &drain.progress))
        }
        (None, Some(_)) => format!("{name} is in maintenance."),
        (None, None) => format!("{name} is {mode}."),
    }]
}

/// It reads on from "is".
pub fn account(pace: Pace, progress: &Progress) -> String {
    let (moving, stragglers) = (number(progress.moving), &progress.stragglers);
    let late = (!stragglers.is_empty()).then(|| format!("; it waits for {}", list(stragglers)));
    format!("{pace}: {progress}, {moving} moving{}", late.unwrap_or_default())
}
