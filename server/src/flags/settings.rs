//! The flags that set the cloud's settings, for `roost server` and `roost settings`.

use std::time::Duration;

use roost_model::{Secret, SettingsPatch, millis};

use super::values::{duration, secret};

const HEADING: &str = "The cloud's settings, which are stored once for all servers";

#[derive(Debug, Clone, clap::Args)]
pub struct CloudFlags {
    /// How long results and commands are kept [at first: 24h]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = HEADING)]
    result_retention: Option<Duration>,
    /// How long history is kept: replay, events, moves, terms and failovers [at first: 90d]
    ///
    /// This also covers monitors' histories, resolved alerts, the delivery log, drills' receipts and the record of
    /// removed agents. The audit trail has a retention of its own.
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = HEADING)]
    retention: Option<Duration>,
    /// How long the audit trail is kept at least; only a server's flag can shorten it [at first: 90d]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = HEADING)]
    audit_retention: Option<Duration>,
    /// How long an agent may be without a server before it is called down [at first: 60s]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = HEADING)]
    agent_grace: Option<Duration>,
    /// How long a check may be unknown before that is an alert [at first: 60s]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = HEADING)]
    unknown_grace: Option<Duration>,
    /// How long a maintenance is expected to last, unless the operator says [at first: 1h]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = HEADING)]
    maintenance_length: Option<Duration>,
    /// How long the last master is without its database before it notifies [at first: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = HEADING)]
    outage_notice: Option<Duration>,
    /// An outside service that the master pings while Roost works; empty text removes it
    #[arg(long, value_name = "URL", value_parser = secret, help_heading = HEADING)]
    dead_man_url: Option<Secret>,
    /// How often to ping it [at first: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = HEADING)]
    dead_man_interval: Option<Duration>,
    /// Where people reach the console, for the links in notifications [at first: the master's endpoint]
    #[arg(long, value_name = "URL", help_heading = HEADING)]
    console_url: Option<String>,
}

impl From<CloudFlags> for SettingsPatch {
    fn from(flags: CloudFlags) -> Self {
        Self {
            result_retention_ms: flags.result_retention.map(millis),
            retention_ms: flags.retention.map(millis),
            audit_retention_ms: flags.audit_retention.map(millis),
            agent_grace_ms: flags.agent_grace.map(millis),
            unknown_grace_ms: flags.unknown_grace.map(millis),
            maintenance_length_ms: flags.maintenance_length.map(millis),
            outage_notice_ms: flags.outage_notice.map(millis),
            dead_man_interval_ms: flags.dead_man_interval.map(millis),
            dead_man_url: flags.dead_man_url,
            console_url: flags.console_url,
        }
    }
}
