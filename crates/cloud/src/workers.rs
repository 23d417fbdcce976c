//! Lets the other servers and `roost doctor` see how this server's workers stand.
//!
//! A server does its background work in named workers. Its page in the console and `GET /workers` list each with
//! the outcome of its last round, and `roost doctor` names those that are failing.
//!
//! A worker whose round fails tries again with backoff, and one that panics is started again. If an essential
//! worker has failed for 5 s, or has panicked three times in quick succession, `/readyz` answers 503 and the
//! overview names the cause. The server then sends new agents to the other servers, unless none of those is ready
//! either. Any other worker that fails in the same way is a warning in the overview and in `roost status`.

use std::time::Duration;

use roost_model::words::count;
use roost_model::{Finding, Problem, ServerName, Severity, Worker};
use roost_state::rows::{ServerRow, WorkerTrouble};
use roost_state::{Heartbeats, State};
use roost_store::{Result, WorkerReportRow, workers};

use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

const INTERVAL: Duration = Duration::from_secs(5);

worker! {
    WorkerReporter { node: Node }
}

impl Work for WorkerReporter {
    const JOB: Job = Job::new("report-workers", "store the report on its workers", INTERVAL);
    type Memory = ();

    async fn round(&self, (): &mut ()) -> Round {
        let (node, store) = (&self.node, self.node.store());
        if !node.is_healthy() {
            return Ok(None);
        }
        let workers = node.supervisor.report(node.now());
        let summary = format!("It stored the report on {}.", count(workers.len(), "worker"));
        workers::put_report(
            store,
            &WorkerReportRow {
                server: node.name().clone(),
                incarnation: store.incarnation(),
                workers,
            },
        )
        .await?;
        Ok(Some(summary))
    }
}

/// This server's own workers as they are now, or another's as it last reported them.
pub async fn list_workers(node: &Node, of: Option<&ServerName>) -> Result<Vec<Worker>, Problem> {
    let Some(name) = of.filter(|name| *name != node.name()) else {
        return Ok(node.supervisor.report(node.now()));
    };
    let server = node.state().server(name)?.clone();
    let reports = workers::reports(node.store()).await?;
    let report =
        reports.into_iter().find(|it| server.is_alive() && it.incarnation == server.incarnation);
    Ok(report.map(|it| it.workers).unwrap_or_default())
}

/// One for each live server that has a worker which keeps failing.
pub(crate) fn worker_findings(node: &Node, state: &State, heartbeats: &Heartbeats) -> Vec<Finding> {
    let finding = |server: &ServerRow| {
        let WorkerTrouble { is_essential, cause, .. } = match server.name == *node.name() {
            // Without the database many workers fail, and that has a finding of its own.
            true => node.supervisor.trouble().filter(|_| node.is_healthy())?,
            false => heartbeats.row(server)?.worker_trouble.clone()?,
        };
        let (severity, effect) = if is_essential {
            (Severity::Critical, "is not ready")
        } else {
            (Severity::Warning, "has a fault")
        };
        let name = &server.name;
        Some(Finding {
            severity,
            text: format!("{name} {effect}: {cause}"),
            link: Some(format!("/servers/{name}")),
        })
    };
    state.live_servers().filter_map(finding).collect()
}
