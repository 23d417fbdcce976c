//! Mistakes that can be planted, and the engine's functions with each switched in.

use std::time::Duration;

use roost_engine::delivery::{Acceptance, Holding};
use roost_engine::liveness::{Lease, Run, Verdict};
use roost_engine::{delivery, merge};
use roost_model::replica::Replica;
use roost_state::rows::{HeartbeatRow, Incarnation};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bug {
    /// A write as master does not check its epoch.
    NoFence,
    /// A late or slow heartbeat does not end the judge's run.
    StallsCount,
    /// A delivery is acknowledged when it arrives.
    EarlyReceipt,
    /// The result at the mark is taken for a new one.
    MarkOffByOne,
    /// Of concurrent states, only the greatest survives.
    OneSidedMerge,
    /// A verdict is recorded without another look at the heartbeat.
    VerdictUnchecked,
}

pub fn extend(
    bug: Option<Bug>,
    run: Option<Run>,
    sent: Duration,
    committed: Duration,
    lease: Lease,
) -> Run {
    match run.filter(|_| bug == Some(Bug::StallsCount)) {
        Some(mut run) => {
            (run.sent, run.committed) = (sent, committed);
            run
        }
        None => Run::extend(run, sent, committed, lease),
    }
}

pub fn heartbeat_under_lock(
    bug: Option<Bug>,
    row: Option<HeartbeatRow>,
    verdict: Verdict<Incarnation>,
) -> Option<HeartbeatRow> {
    let counter = |row: &HeartbeatRow| {
        if bug == Some(Bug::VerdictUnchecked) { verdict.counter } else { row.counter }
    };
    row.map(|row| HeartbeatRow { counter: counter(&row), ..row })
}

pub fn accept(bug: Option<Bug>, mark: u64, holding: Holding, offered: &[u64]) -> Acceptance {
    let slips = bug == Some(Bug::MarkOffByOne) && offered.contains(&mark);
    delivery::accept(Some(mark - u64::from(slips)), holding, offered.iter().copied())
}

pub fn merge(bug: Option<Bug>, ours: &Replica, theirs: &Replica) -> Replica {
    let mut merged = merge::merge(ours, theirs);
    if bug == Some(Bug::OneSidedMerge) {
        merged.0.drain(..merged.0.len().saturating_sub(1));
    }
    merged
}
