//! Which of the sites that probe a monitor notifies, and what it has yet to tell a rule.

use std::time::Duration;

use roost_model::{AlertState, SITE_SILENCE};

/// The first site that is not silent, of those given in order with how long each has gone unheard.
pub fn notifier<S>(sites: impl IntoIterator<Item = (S, Duration)>) -> Option<S> {
    sites.into_iter().find(|(_, silence)| *silence < SITE_SILENCE).map(|(site, _)| site)
}

/// How a monitor stands at the notifying site.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    /// It has an open alert that the rule is for.
    Firing,
    Well,
    /// Not probed yet, or failing with no such alert: no ground to say anything.
    Unsure,
}

/// What some site last told the rule of one incident.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Told {
    pub state: AlertState,
    /// It was left in the outbox of a site that is now silent.
    pub stranded: bool,
    /// The incident has become worse since, or the rule has a new receiver.
    pub outdated: bool,
}

/// One thing to send. A number is a place among the incidents that were given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    Fire,
    Update(usize),
    Resolve(usize),
    Repeat(usize),
}

/// While sites were apart each may have announced an incident of its own, and every one must be ended.
pub fn duties(sight: Sight, incidents: &[Told]) -> Vec<Duty> {
    let is_firing = |told: &Told| told.state == AlertState::Firing;
    let duty = |(place, told): (usize, &Told)| match told {
        Told { stranded: true, .. } => Some(Duty::Repeat(place)),
        _ if !is_firing(told) => None,
        Told { outdated: true, .. } if sight == Sight::Firing => Some(Duty::Update(place)),
        _ => (sight == Sight::Well).then_some(Duty::Resolve(place)),
    };
    let mut duties: Vec<_> = incidents.iter().enumerate().filter_map(duty).collect();
    if duties.is_empty() && sight == Sight::Firing && !incidents.iter().any(is_firing) {
        duties.push(Duty::Fire);
    }
    duties
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRED: Told = Told { state: AlertState::Firing, stranded: false, outdated: false };
    const ENDED: Told = Told { state: AlertState::Resolved, ..FIRED };

    #[test]
    fn the_first_site_heard_within_ten_seconds_notifies() {
        let after =
            |silence| notifier([("a", Duration::from_millis(silence)), ("b", Duration::ZERO)]);
        assert_eq!([after(9_999), after(10_000)], [Some("a"), Some("b")]);
    }

    #[test]
    fn a_successor_does_not_fire_again_and_ends_every_incident() {
        assert_eq!(duties(Sight::Firing, &[ENDED]), [Duty::Fire]);
        assert_eq!(duties(Sight::Firing, &[ENDED, FIRED]), []);
        assert_eq!(duties(Sight::Unsure, &[FIRED]), []);
        assert_eq!(
            duties(Sight::Well, &[FIRED, ENDED, FIRED]),
            [Duty::Resolve(0), Duty::Resolve(2)]
        );
    }

    #[test]
    fn an_incident_that_gets_worse_is_told_again_under_its_own_id() {
        assert_eq!(duties(Sight::Firing, &[Told { outdated: true, ..FIRED }]), [Duty::Update(0)]);
        assert_eq!(duties(Sight::Well, &[Told { outdated: true, ..FIRED }]), [Duty::Resolve(0)]);
    }

    #[test]
    fn what_a_silent_site_never_sent_goes_before_anything_new() {
        assert_eq!(duties(Sight::Well, &[Told { stranded: true, ..FIRED }]), [Duty::Repeat(0)]);
        assert_eq!(duties(Sight::Firing, &[Told { stranded: true, ..ENDED }]), [Duty::Repeat(0)]);
    }
}
