//! Slows the beats on links as a fleet grows, so that they never cost much more than those of 10,000 agents.

use std::time::Duration;

use roost_model::Slowdown;

const STEPS: [Slowdown; 5] = [Slowdown::NONE, Slowdown(2), Slowdown(3), Slowdown(6), SLOWEST];
/// An agent then leaves a silent server after 30 s.
const SLOWEST: Slowdown = Slowdown(10);
/// A step is left for a slower one past this many agents for each unit of its factor.
const LEFT_PAST: usize = 11_000;
/// It is taken again only at this many, so that a fleet on the edge does not go back and forth.
const TAKEN_AT: usize = 10_000;

/// Whether a server beats twice in the time that an agent waits for it, and not three times. Beats are most of a
/// server's work in such a fleet. A silent server is noticed as soon, but a pause of half that time can be taken for one.
pub fn are_sparse(agents: usize) -> bool {
    agents > 5_000
}

/// The slowdown for a fleet that had `present`, and now has so many `agents`.
pub fn slowdown(present: Slowdown, agents: usize) -> Slowdown {
    let fastest_within = |each: usize| {
        STEPS.into_iter().find(|step| agents <= each * usize::from(step.0)).unwrap_or(SLOWEST)
    };
    present.clamp(fastest_within(LEFT_PAST), fastest_within(TAKEN_AT))
}

/// How long a server lets links or enrolments gather between two commits. Every server reads every commit, and
/// then looks over all its links, so in a large fleet small commits cost far more than their rows.
pub fn gathering(slowdown: Slowdown) -> Duration {
    slowdown.delay() / 60
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_fleet_beats_no_more_than_ten_thousand_agents_do() {
        for present in STEPS {
            let factors = [0, 10_000, 30_000, 100_000].map(|agents| slowdown(present, agents).0);
            assert_eq!(factors, [1, 1, 3, 10]);
        }
    }

    #[test]
    fn only_a_large_fleet_waits_for_its_commits() {
        assert_eq!([1, 3, 10].map(|it| gathering(Slowdown(it)).as_millis()), [0, 100, 450]);
    }

    #[test]
    fn a_fleet_on_the_edge_keeps_its_pace() {
        let mut present = Slowdown::NONE;
        let factors = [11_000, 11_001, 11_000, 10_001, 10_000, 10_001].map(|agents| {
            present = slowdown(present, agents);
            present.0
        });
        assert_eq!(factors, [1, 2, 2, 2, 1, 1]);
    }
}
