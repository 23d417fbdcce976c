//! Turns the evidence of a failover into plain sentences.

use std::time::Duration;

use roost_model::words::{count, list, measured, number, offset, span};
use roost_model::{
    Arrivals, Failover, FailoverCause, FailoverReport, Reading, SKEW_WARNING, Succession, millis,
};

use crate::steering::FLAP_WINDOW;

/// This many unplanned failovers within [`FLAP_WINDOW`] are flapping.
pub const FLAPPING: u32 = 3;
/// A heartbeat that takes this long to commit points at the database.
const SLOW_DATABASE: Duration = Duration::from_millis(250);

/// What is still as the failover left it. Advice is given only while it applies.
#[derive(Debug, Clone, Copy, Default)]
pub struct Aftermath {
    /// The server has not been back since, and it is for an operator to bring it back.
    pub is_still_out: bool,
    /// How many agents have had no server since they lost this one.
    pub still_dark: usize,
}

pub fn report(
    mut failover: Failover,
    arrivals: Vec<Arrivals>,
    aftermath: Aftermath,
) -> FailoverReport {
    // An agent that left and moved on before the failover was noticed is known only by its move.
    failover.evidence.agent_count = failover.evidence.agent_count.max(arrived(&arrivals));
    let story = [
        Some(cause(&failover)),
        last_heartbeat(&failover),
        blackout(&failover).or_else(|| latency(&failover)),
        clocks(&failover),
        Some(lease(&failover)),
        agents(&failover, &arrivals),
        restarts(&arrivals),
        flapping(&failover),
    ];
    FailoverReport {
        headline: headline(&failover),
        story: story.into_iter().flatten().collect(),
        check_next: check_next(&failover, &arrivals, aftermath),
        failover,
        arrivals,
    }
}

fn headline(failover: &Failover) -> String {
    let server = &failover.server;
    let what = match failover.cause {
        FailoverCause::ProcessGone => format!("{server}'s process ended"),
        FailoverCause::LeaseExpired => format!("{server} stopped sending heartbeats"),
        FailoverCause::Shutdown => format!("{server} was stopped"),
        FailoverCause::Maintenance => format!("{server} went into maintenance"),
        FailoverCause::Handover => format!("{server} handed the lease over"),
        FailoverCause::Unreachable => format!("{server} lost its agents, though it kept running"),
    };
    match &failover.succession {
        Some(Succession { successor: Some(next), .. }) if next == server => {
            format!("{what}; it became master again when it returned.")
        }
        Some(Succession { successor: Some(next), .. }) => {
            format!("{what}, and {next} became master.")
        }
        Some(Succession { successor: None, .. }) => format!("{what}, and left no master."),
        None => format!("{what}."),
    }
}

fn cause(failover: &Failover) -> String {
    let Failover { server, actor, evidence, .. } = failover;
    let (at, watched) =
        (failover.at.time_of_day(), measured(evidence.watched_ms.unwrap_or_default()));
    let (judged, witness) = match server == &actor.as_str() {
        true => {
            (format!("a new process of {server} judged the previous one dead"), "The new process")
        }
        false => (format!("{actor} judged {server} dead"), actor.as_str()),
    };
    let reason = failover.reason.as_ref().map(|why| format!(" The reason given was “{why}”."));
    let reason = reason.unwrap_or_default();
    match failover.cause {
        FailoverCause::ProcessGone => format!(
            "At {at}, {judged}: its presence lock had been free for \
             {watched}. A running server always holds that lock."
        ),
        FailoverCause::LeaseExpired => format!(
            "At {at}, {judged}, because its lease of {} had run out. {witness} had watched it for \
             {watched} and seen no heartbeat, while its own reached the database.",
            measured(evidence.lease_ms)
        ),
        FailoverCause::Shutdown => {
            format!("At {at}, {server} was told to stop, and handed its work over.")
        }
        FailoverCause::Maintenance => {
            format!("At {at}, {actor} put {server} into maintenance.{reason}")
        }
        FailoverCause::Handover => {
            format!("At {at}, {actor} moved the lease away from {server}.{reason}")
        }
        FailoverCause::Unreachable => format!(
            "At {at}, {server} noticed that most of its agents had failed over, although no server had \
             judged it dead."
        ),
    }
}

fn last_heartbeat(failover: &Failover) -> Option<String> {
    let last = failover.evidence.last_heartbeat.filter(|_| !failover.cause.is_planned())?;
    let before = measured(millis(failover.at.since(last)));
    Some(format!("Its last heartbeat was at {}, {before} earlier.", last.time_of_day()))
}

fn blackout(Failover { server, evidence, .. }: &Failover) -> Option<String> {
    let blackout = evidence.blackout?;
    let doubt = match evidence.last_heartbeat.is_some_and(|last| blackout.follows_closely(last)) {
        true => format!(" {server} may have kept running for any part of that time."),
        false => String::new(),
    };
    Some(format!(
        "{blackout} The database was down or out of reach, which delayed the verdict.{doubt}"
    ))
}

fn slowest(failover: &Failover) -> Option<(&Reading, Duration)> {
    let reading =
        failover.evidence.readings.iter().max_by_key(|reading| reading.pulse.latency_us)?;
    Some((reading, Duration::from_micros(reading.pulse.latency_us)))
}

fn latency(failover: &Failover) -> Option<String> {
    let (Reading { server, .. }, latency) = slowest(failover)?;
    // It is stated as an upper bound, so it is rounded up.
    let took = span(latency + Duration::from_micros(999));
    Some(if latency >= SLOW_DATABASE {
        format!("The database was slow: it took {took} to commit a heartbeat of {server}.")
    } else {
        format!("The database kept up: each server's last measured heartbeat took {took} or less.")
    })
}

fn skewed(failover: &Failover) -> impl Iterator<Item = &Reading> {
    let is_skewed = |r: &&Reading| {
        Duration::from_millis(r.pulse.clock_offset_ms.unsigned_abs()) >= SKEW_WARNING
    };
    failover.evidence.readings.iter().filter(is_skewed)
}

fn clocks(failover: &Failover) -> Option<String> {
    let widest =
        failover.evidence.readings.iter().map(|r| r.pulse.clock_offset_ms.unsigned_abs()).max()?;
    let off = list(
        skewed(failover)
            .map(|r| format!("{}'s clock was {}", r.server, offset(r.pulse.clock_offset_ms))),
    );
    Some(if off.is_empty() {
        format!("Every server's clock was within {} of the database's.", measured(widest.max(1)))
    } else {
        format!(
            "{off}. That did not cause the failover, because Roost does not compare clocks \
            to decide who is alive."
        )
    })
}

fn lease(failover: &Failover) -> String {
    let server = &failover.server;
    let Some(Succession { epoch, successor, vacant_ms }) = &failover.succession else {
        return "The master did not change.".to_owned();
    };
    let sequel = match (successor, vacant_ms.unwrap_or_default()) {
        (None, _) => "No server has taken the lease since".to_owned(),
        (Some(next), 0) => {
            format!("{next} began epoch {} in the same commit, with no gap", epoch + 1)
        }
        (Some(next), gap) => {
            format!(
                "{next} began epoch {}; the cloud was without a master for at most {}",
                epoch + 1,
                measured(gap)
            )
        }
    };
    format!("{server} was the master, in epoch {epoch}. {sequel}.")
}

fn arrived(arrivals: &[Arrivals]) -> usize {
    arrivals.iter().map(|a| a.agent_count).sum()
}

/// How many of the agents that lost the server have arrived nowhere.
fn missing(failover: &Failover, arrivals: &[Arrivals]) -> usize {
    match failover.cause {
        FailoverCause::Handover => 0,
        _ => failover.evidence.agent_count - arrived(arrivals),
    }
}

fn agents(failover: &Failover, arrivals: &[Arrivals]) -> Option<String> {
    let agent_count = failover.evidence.agent_count;
    let had = count(agent_count, "agent");
    if failover.cause == FailoverCause::Handover {
        return (agent_count > 0).then(|| format!("It kept its {had}."));
    }
    let mut parts = Vec::from_iter(arrivals.iter().map(|a| match a.server == failover.server {
        true => format!("{} came back to it", number(a.agent_count)),
        false => format!("{} went to {}", number(a.agent_count), a.server),
    }));
    let none = match missing(failover, arrivals) {
        0 => "None",
        missing => {
            parts.push(format!("{} did not arrive anywhere", number(missing)));
            "None that arrived"
        }
    };
    // Every part is named, however many there are, so that they add up.
    let went = if parts.len() > 5 { parts.join(", ") } else { list(parts) };
    Some(match arrivals.iter().map(|a| a.longest_gap_ms).max() {
        None if agent_count == 0 => "It had no agents.".to_owned(),
        None => format!("It had {had}, and none has been seen on another server."),
        Some(gap) if arrivals.iter().all(|a| a.server == failover.server) => format!(
            "It had {had}, and none failed over: {went}. {none} was without a server for more than {}.",
            measured(gap)
        ),
        Some(0) => format!("It had {had}: {went}. {none} was ever without a server."),
        Some(gap) => {
            format!(
                "It had {had}: {went}. {none} was without a server for more than {}.",
                measured(gap)
            )
        }
    })
}

/// A long time without a server does not show that failing over was slow, if the agent was not running.
fn restarts(arrivals: &[Arrivals]) -> Option<String> {
    let restarted: usize = arrivals.iter().map(|a| a.restarted_count).sum();
    (restarted > 0).then(|| {
        format!(
            "{} of them had stopped too, and found a server only after a restart.",
            number(restarted)
        )
    })
}

fn flapping(failover: &Failover) -> Option<String> {
    let (repeats, window) = (failover.repeats_in_words(), span(FLAP_WINDOW));
    failover.flapping.then(|| format!("This is flapping: {repeats} within {window}."))
}

fn check_next(failover: &Failover, arrivals: &[Arrivals], aftermath: Aftermath) -> Vec<String> {
    let (server, host) = (&failover.server, &failover.evidence.host);
    let mut steps = match failover.cause {
        FailoverCause::ProcessGone => vec![
            format!(
                "Look for a crash or a kill at the end of {server}'s log, and in its service \
                manager's log."
            ),
            format!("Look in the kernel log of the host {host} for the out-of-memory killer."),
        ],
        FailoverCause::LeaseExpired => vec![
            format!("See whether {host} was paused, swapping, starved of CPU or switched off."),
            format!("Check the network between {host} and the database."),
        ],
        FailoverCause::Unreachable => vec![
            format!("Check the network and firewalls between the agents and {server}'s endpoint."),
            format!("See whether {host} paused for a few seconds, which is less than its lease."),
        ],
        FailoverCause::Maintenance | FailoverCause::Shutdown if !aftermath.is_still_out => {
            Vec::new()
        }
        FailoverCause::Maintenance => {
            vec![format!("Set {server} to normal when the work is done.")]
        }
        FailoverCause::Shutdown => {
            vec![format!("Start {server} again, or remove it if it is retired.")]
        }
        FailoverCause::Handover => vec!["Nothing: this was planned.".to_owned()],
    };
    if failover.evidence.blackout.is_some() {
        let step = format!(
            "Read the end of {server}'s log, and the times at which its agents lost it. They show whether it \
             failed with the database or later."
        );
        steps.insert(0, step);
    }
    if slowest(failover).is_some_and(|(_, latency)| latency >= SLOW_DATABASE) {
        steps.push("Look at the database's disks and locks at that time.".to_owned());
    }
    steps.extend(skewed(failover).map(|r| format!("Fix time synchronization on {}.", r.server)));
    if let missing @ 1.. = missing(failover, arrivals).min(aftermath.still_dark) {
        let agents = count(missing, "agent");
        steps.push(format!(
            "Look among the agents that are searching or down: {agents} did not fail over."
        ));
    }
    if failover.flapping {
        steps.push(format!(
            "Compare the last failovers. If they are all {server}'s, keep it in maintenance until the cause \
             is found; if not, look at what the servers share."
        ));
    }
    steps
}

#[cfg(test)]
mod tests {
    use roost_model::{Evidence, Pulse, Time};

    use super::*;

    fn frozen_master() -> Failover {
        let last = Time::from_millis(3 * 3_600_000);
        let reading = |server: &str, latency_us, clock_offset_ms| Reading {
            server: server.parse().unwrap(),
            pulse: Pulse { counter: 1, at: last, latency_us, clock_offset_ms },
        };
        Failover {
            id: 1,
            at: last + Duration::from_millis(5_200),
            server: "east-1".parse().unwrap(),
            cause: FailoverCause::LeaseExpired,
            actor: "east-2".to_owned(),
            reason: None,
            evidence: Evidence {
                last_heartbeat: Some(last),
                blackout: None,
                lease_ms: 5_000,
                watched_ms: Some(5_100),
                host: "rack-7".to_owned(),
                agent_count: 20,
                readings: vec![reading("east-1", 900_000, 0), reading("east-2", 2_000, -2_100_000)],
            },
            succession: Some(Succession {
                epoch: 4,
                successor: "east-2".parse().ok(),
                vacant_ms: Some(5_200),
            }),
            repeats: 3,
            flapping: true,
        }
    }

    #[test]
    fn the_story_follows_the_evidence() {
        let arrivals = Arrivals {
            server: "east-2".parse().unwrap(),
            agent_count: 19,
            longest_gap_ms: 3_050,
            restarted_count: 2,
            last_at: Time::default(),
        };
        let report = report(
            frozen_master(),
            vec![arrivals],
            Aftermath { is_still_out: true, still_dark: 1 },
        );

        assert_eq!(report.headline, "east-1 stopped sending heartbeats, and east-2 became master.");
        assert_eq!(
            report.story[1..],
            [
                "Its last heartbeat was at 03:00:00 UTC, 5.2 s earlier.",
                "The database was slow: it took 900 ms to commit a heartbeat of east-1.",
                "east-2's clock was 35 min behind. That did not cause the failover, because \
                 Roost does not compare clocks to decide who is alive.",
                "east-1 was the master, in epoch 4. east-2 began epoch 5; the cloud was without a master for at most 5.2 s.",
                "It had 20 agents: 19 went to east-2 and 1 did not arrive anywhere. None that arrived was without a server for more than 3 s.",
                "2 of them had stopped too, and found a server only after a restart.",
                "This is flapping: 3 unplanned failovers of east-1 or of a master within 10 min.",
            ]
        );
        let advice = report.check_next.join(" ");
        for hint in
            ["rack-7", "database's disks", "synchronization on east-2", "1 agent did not fail over"]
        {
            assert!(advice.contains(hint), "{hint} is not in: {advice}");
        }
    }
}
