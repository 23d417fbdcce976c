//! `roost alert`, `acknowledge`, `unacknowledge`, `comment` and `silence`

use std::time::Duration;

use anyhow::Result;
use roost_model::words::one_line;
use roost_model::{
    Alert, AlertAction, AlertAudience, AlertHandling, AlertsHandled, Notification, millis,
};
use serde::Serialize;
use uuid::Uuid;

use super::output::{Api, or_dash, table};
use crate::flags::values::duration;

const LONGEST_LINE: usize = 1_000;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The ids of alerts, or a search such as incident:ID or dc=east; is:open is all of them
    #[arg(value_name = "ID|SEARCH", required = true)]
    alerts: Vec<String>,
    /// Added to each alert; for a silence, its reason
    #[arg(long, short = 'm', value_name = "TEXT")]
    message: Option<String>,
    /// Change nothing, and say how many alerts and agents it would cover
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    api: Api,
}

#[derive(Debug, clap::Args)]
pub struct SilenceArgs {
    #[command(flatten)]
    which: Args,
    /// How long, up to a week
    #[arg(long = "for", value_name = "TIME", value_parser = duration, default_value = "1h")]
    length: Duration,
}

#[derive(Debug, clap::Args)]
pub struct ShowArgs {
    /// As `roost alerts` lists it
    id: Uuid,
    #[command(flatten)]
    api: Api,
}

impl Args {
    pub async fn run(self, action: AlertAction, length: Option<Duration>) -> Result<()> {
        let (ids, query) = match self.alerts.iter().map(|word| word.parse()).collect() {
            Ok(ids) => (ids, None),
            Err(_) => (Vec::new(), Some(self.alerts.join(" "))),
        };
        let request = AlertHandling {
            action,
            ids,
            query,
            comment: self.message,
            duration_ms: length.map(millis),
        };
        let path = format!("alert-actions?dry_run={}", self.dry_run);
        let handled: AlertsHandled = self.api.client()?.post(&path, &request).await?;
        self.api.show(&handled, |handled| vec![handled.summary.clone()])
    }
}

pub async fn silence(SilenceArgs { which, length }: SilenceArgs) -> Result<()> {
    which.run(AlertAction::Silence, Some(length)).await
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    alert: Alert,
    audience: AlertAudience,
}

pub async fn show(ShowArgs { id, api }: ShowArgs) -> Result<()> {
    let (client, path) = (api.client()?, format!("alerts/{id}"));
    let shown = Shown {
        alert: client.get(&path).await?,
        audience: client.get(&format!("{path}/audience")).await?,
    };
    api.show(&shown, |Shown { alert, audience }| {
        let mut lines = vec![format!("{}: {}", alert.severity, alert.summary)];
        lines.extend(alert.resolved_at.map(|at| format!("It resolved at {at}.")));
        lines.extend(alert.incident_id.map(|id| format!("It is part of the incident {id}.")));
        lines.extend(
            alert.acknowledged.iter().map(|it| format!("{} acknowledged it at {}.", it.by, it.at)),
        );
        lines
            .extend(alert.comments.iter().map(|it| format!("{} at {}: {}", it.by, it.at, it.text)));
        lines.extend(audience.rules.iter().map(|it| format!("The rule {} matched.", it.rule)));
        lines.extend(audience.silence.clone());
        let mut lines = Vec::from_iter(lines.iter().map(|line| one_line(line, LONGEST_LINE)));
        if !audience.deliveries.is_empty() {
            let titles = ["queued", "rule", "to", "says", "delivery", "answer"];
            lines.push(table(titles, audience.deliveries.iter().map(delivery)));
        }
        lines
    })
}

fn delivery(line: &Notification) -> [String; 6] {
    [
        line.queued_at.to_string(),
        line.rule.to_string(),
        line.receiver(),
        line.notice.verb().to_owned(),
        line.delivery.to_string(),
        or_dash(line.answer.as_ref()),
    ]
}
