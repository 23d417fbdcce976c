//! The workers that follow the database, also through a failover of its own.

use std::time::Duration;

use roost_model::{EventKind, LostCommits};
use roost_store::frozen;

use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

const INTERVAL: Duration = Duration::from_millis(250);

worker! {
    /// Takes in the other servers' commits.
    Follower { node: Node }
}

impl Work for Follower {
    const JOB: Job =
        Job::new("follow", "follow the database", Duration::from_millis(100)).essential();
    type Memory = ();

    async fn round(&self, (): &mut ()) -> Round {
        self.node.journal.catch_up().await?;
        Ok(Some(format!("It is at revision {}.", self.node.state().cloud.revision)))
    }
}

worker! {
    /// Looks for the host that takes writes. While heartbeats commit, it spends no connection on asking.
    PrimaryFinder { node: Node }
}

impl Work for PrimaryFinder {
    const JOB: Job = Job::new("find-primary", "find the database's primary", INTERVAL);
    type Memory = ();

    async fn round(&self, (): &mut ()) -> Round {
        if self.node.own_heartbeats.run().is_some() && self.node.is_healthy() {
            return Ok(None);
        }
        let Some(host) = self.node.store().follow_primary().await? else { return Ok(None) };
        tracing::info!("the database's primary is now {host}");
        self.node.journal.distrust();
        Ok(Some(format!("It turned to {host}.")))
    }
}

worker! {
    /// Every server notices that commits were lost, and the master puts it on record.
    LostCommitReporter { node: Node }
}

impl Work for LostCommitReporter {
    const JOB: Job =
        Job::new("report-lost-commits", "record that the database went back", INTERVAL);
    /// The last that it has dealt with.
    type Memory = Option<LostCommits>;

    async fn round(&self, known: &mut Self::Memory) -> Round {
        let node = &self.node;
        let new = node.journal.lost_commits().filter(|it| Some(*it) != *known && node.is_healthy());
        let Some(lost_commits) = new else { return Ok(None) };
        node.decide(|draft| {
            if draft.state().master().is_none_or(|master| master == node.name()) {
                draft.event(EventKind::DatabaseWentBack, lost_commits.to_string());
            }
            Ok(())
        })
        .await?;
        *known = new;
        Ok(Some(lost_commits.to_string()))
    }
}

worker! {
    /// Keeps a frozen command, or a server that froze as it joined, from holding up every change.
    FrozenBackends { node: Node }
}

impl Work for FrozenBackends {
    const JOB: Job =
        Job::new("end-frozen-backends", "look for frozen processes", Duration::from_secs(1));
    type Memory = ();

    async fn round(&self, (): &mut ()) -> Round {
        // While heartbeats fail, another's silence proves nothing.
        if self.node.own_heartbeats.run().is_none() {
            return Ok(None);
        }
        let watched = Vec::from_iter(self.node.state().live_servers().map(|it| it.incarnation));
        if frozen::end_backends(self.node.store(), &watched).await? == 0 {
            return Ok(None);
        }
        tracing::warn!("ended the transaction of a frozen process that held others up");
        Ok(Some("It ended the transaction of a frozen process.".to_owned()))
    }
}
