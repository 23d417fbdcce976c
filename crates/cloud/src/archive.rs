//! Adds to history what no commit writes: snapshots, and the diffs of an earlier release's commits.
//!
//! A snapshot is stored when the diffs since the last one are as large as the fleet, and once a day if anything
//! has changed.
//!
//! A server of an earlier release stores no diffs. The next commit of a newer server, or else this worker, stores
//! one diff for all such revisions, from the rows that they wrote. That diff has two times: when the newer server
//! last saw the earlier revision, and when it noticed the later one.

use std::time::{Duration, Instant};

use roost_model::{Setting, VERSION};
use roost_state::replay::Diff;
use roost_store::diffs::{self, Due};
use tokio::task::spawn_blocking;

use crate::journal::Journal;
use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

/// History outlasts its retention by at most this long, or by that retention if it is shorter.
const LONGEST_BETWEEN_SNAPSHOTS: Duration = Duration::from_hours(24);
/// While nothing is committed, the database is asked this seldom.
const QUIET_INTERVAL: Duration = Duration::from_mins(1);

worker! {
    /// It acts on the first live server of this version, since the master may be of a release that lacks it.
    Archiver { node: Node }
}

impl Work for Archiver {
    const JOB: Job = Job::new("archive", "keep the history for replay", Duration::from_millis(250));
    /// The revision of which history last lacked nothing, and when that was.
    type Memory = Option<(i64, Instant)>;

    async fn round(&self, complete: &mut Self::Memory) -> Round {
        let (node, state) = (&self.node, self.node.state());
        let first = state.live_servers().find(|server| server.version == VERSION);
        if first.is_none_or(|server| server.name != *node.name()) || !node.is_healthy() {
            return Ok(None);
        }
        let revision = state.cloud.revision;
        if complete.is_some_and(|(it, at)| it == revision && at.elapsed() < QUIET_INTERVAL) {
            return Ok(None);
        }
        let deed = archive(&node.journal).await?;
        *complete = deed.is_none().then(|| (revision, Instant::now()));
        Ok(deed)
    }
}

/// Stores what replay lacks of a journal's state, if anything, and says what that was.
async fn archive(journal: &Journal) -> Round {
    let (store, state) = (journal.store(), journal.state());
    let longest = LONGEST_BETWEEN_SNAPSHOTS.min(state.setting(Setting::Retention));
    let revision = state.cloud.revision;
    Ok(match diffs::due(store, &state, longest).await? {
        Due::Nothing => None,
        Due::Diff => {
            journal.lock().await?.log_untimed().await?;
            Some("It recorded what a server of an earlier release had changed.".to_owned())
        }
        Due::Snapshot => {
            let snapshot = spawn_blocking(move || Diff::snapshot(&state)).await?;
            diffs::store_snapshot(store, revision, &snapshot).await?;
            Some(format!("It stored a snapshot of revision {revision}."))
        }
    })
}
