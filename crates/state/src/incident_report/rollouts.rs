//! Tells of each rollout in one event, so that its many steps do not bury what else was changed.

use std::collections::BTreeSet;

use roost_model::words::count;
use roost_model::{Event, EventKind, Page, Rollout};

use super::moment;
use crate::rollouts::reason_of;

/// The first of each rollout's steps stands for them all.
pub fn one_event_each(page: &Page<Event>, rollouts: &[Rollout]) -> Page<Event> {
    let mut told = BTreeSet::new();
    let items = Vec::from_iter(page.items.iter().filter_map(|event| {
        match rollouts.iter().find(|rollout| is_step(event, rollout)) {
            Some(rollout) => told.insert(rollout.id).then(|| whole(rollout, event)),
            None => Some(event.clone()),
        }
    }));
    Page { total: page.total.saturating_sub(page.items.len() - items.len()), items }
}

/// The servers take the steps in the name of whoever began it, and so with no origin. A pause by hand is no step.
fn is_step(event: &Event, rollout: &Rollout) -> bool {
    let is_during = event.id >= rollout.id && rollout.ended_at.is_none_or(|end| event.at <= end);
    is_during
        && match event.kind {
            EventKind::RolloutStarted => event.id == rollout.id,
            EventKind::DrainStarted | EventKind::MaintenanceStarted => {
                event.reason == Some(reason_of(rollout.id))
            }
            _ => event.origin.is_none() && event.actor == rollout.by,
        }
}

fn whole(rollout: &Rollout, first: &Event) -> Event {
    let end = match rollout.ended_at {
        Some(at) => format!("ended at {}. {}", moment(at), rollout.summary),
        None => "is still under way.".to_owned(),
    };
    let (servers, began) = (count(rollout.servers.len(), "server"), moment(rollout.began_at));
    Event {
        summary: format!("A rollout of {servers} began at {began}, and {end}"),
        reason: rollout.reason.clone(),
        changes: Vec::new(),
        change_count: 0,
        ..first.clone()
    }
}

#[cfg(test)]
mod tests {
    use roost_model::{RolloutState, Time};

    use super::*;

    #[test]
    fn a_rollout_is_one_event_among_what_was_done_by_hand() {
        use EventKind::{
            DrainStarted, MaintenanceEnded, MaintenanceStarted, RolloutChanged, RolloutEnded,
            RolloutStarted,
        };
        let event = |id, kind, is_by_hand: bool, reason: Option<&str>| Event {
            id,
            at: Time::from_millis(id),
            kind,
            actor: "ada".to_owned(),
            actor_kind: None,
            origin: is_by_hand.then(|| "192.0.2.3".to_owned()),
            summary: String::new(),
            reason: reason.map(str::to_owned),
            moved: 0,
            changes: Vec::new(),
            change_count: 0,
            failover: None,
        };
        let items = vec![
            event(1, RolloutStarted, true, Some("sso")),
            event(2, DrainStarted, true, Some("Rollout 1")),
            event(3, MaintenanceStarted, false, Some("Rollout 1")),
            event(4, MaintenanceStarted, false, Some("new disks")),
            event(5, RolloutChanged, true, None),
            event(6, MaintenanceEnded, false, None),
            event(7, RolloutEnded, false, None),
            event(8, MaintenanceEnded, false, None),
        ];
        let rollout = Rollout {
            id: 1,
            state: RolloutState::Done,
            waiting_for: None,
            summary: "It restarted 1 of 1 server.".to_owned(),
            troubles: Vec::new(),
            by: "ada".to_owned(),
            reason: Some("sso".to_owned()),
            began_at: Time::from_millis(1),
            ended_at: Some(Time::from_millis(7)),
            servers: Vec::new(),
        };

        let Page { items, total } = one_event_each(&Page { total: items.len(), items }, &[rollout]);

        assert_eq!(Vec::from_iter(items.iter().map(|it| it.id)), [1, 4, 5, 8]);
        assert_eq!(total, 4);
        assert!(items[0].summary.ends_with("It restarted 1 of 1 server."));
    }
}
