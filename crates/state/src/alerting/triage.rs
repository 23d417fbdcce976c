//! Decides, just before an attempt, which pending notifications are still to be sent.

use roost_model::{AlertState, DeliveryState, DestinationKind};

use super::listing::Silences;
use super::notices::alert_of;
use super::receivers::transport_of;
use crate::rows::{AlertRow, NotificationRow};
use crate::state::State;

/// What to do with a pending notification.
#[derive(Debug, PartialEq)]
pub enum NextStep<'a> {
    Send,
    /// A window silences its alert.
    Hold,
    Cancel(&'static str),
    /// It ends an alert whose firing was refused. That is offered once more, and goes first.
    After(&'a NotificationRow),
}

/// Whether it ends or acknowledges something, and so must not overtake the firing.
pub fn follows_a_firing(row: &NotificationRow) -> bool {
    row.notice.state == AlertState::Resolved
        || row.notice.incident.as_ref().is_some_and(|incident| incident.acknowledged)
}

/// If the row [follows a firing](follows_a_firing), `history` has the notifications of its alert, oldest first.
pub fn next_step<'a>(
    row: &NotificationRow,
    history: &'a [NotificationRow],
    is_silenced: bool,
    is_still_a_receiver: bool,
) -> NextStep<'a> {
    if row.notice.state == AlertState::Firing && !is_still_a_receiver {
        return NextStep::Cancel("Not sent: no rule sends to this receiver any more.");
    }
    if is_silenced {
        return NextStep::Hold;
    }
    let is_its_firing = |other: &&NotificationRow| {
        (other.alert, other.receiver, other.notice.state)
            == (row.alert, row.receiver, AlertState::Firing)
    };
    let firings: Vec<_> = history.iter().filter(is_its_firing).collect();
    if row.notice.incident.is_some() && follows_a_firing(row) && firings.iter().any(|it| it.held) {
        return NextStep::Hold;
    }
    let is_heard = |it: &&NotificationRow| it.delivery != DeliveryState::Failed && !it.held;
    match firings.last() {
        _ if row.notice.state == AlertState::Firing || firings.iter().any(is_heard) => {
            NextStep::Send
        }
        // Another site sent the firing, or this server did from memory.
        None => NextStep::Send,
        Some(firing) if firing.held => NextStep::Hold,
        Some(firing) if !firing.cancelled && firing.attempted_at < Some(row.queued_at) => {
            NextStep::After(firing)
        }
        Some(_) => NextStep::Cancel("Not sent: this receiver never got the firing."),
    }
}

pub fn cancelled(row: NotificationRow, why: &str) -> NotificationRow {
    let answer = Some(why.to_owned());
    NotificationRow { delivery: DeliveryState::Failed, held: false, cancelled: true, answer, ..row }
}

pub fn offered_again(row: NotificationRow) -> NotificationRow {
    NotificationRow { delivery: DeliveryState::Pending, ..row }
}

/// Whether it goes on paging until it hears of an end or an acknowledgement, so that no window keeps those from it.
pub fn pages_until_told(kind: DestinationKind) -> bool {
    matches!(kind, DestinationKind::PagerDuty | DestinationKind::Alertmanager)
}

pub fn is_held_by_window(state: &State, silences: &Silences, row: &NotificationRow) -> bool {
    if follows_a_firing(row)
        && transport_of(state, row.lane).is_some_and(|it| pages_until_told(it.kind))
    {
        return false;
    }
    if row.notice.incident.is_some() {
        let members = state.open_alerts().filter(|alert| alert.incident == row.notice.incident_id);
        let is_told =
            |alert: &&AlertRow| alert.told.iter().any(|it| Some(it.receiver) == row.receiver);
        let mut matched = members.filter(is_told).peekable();
        if matched.peek().is_some() {
            return matched.all(|alert| silences.of(alert).is_some());
        }
    }
    match state.alerts.get(&row.notice.alert_id) {
        Some(alert) => silences.of(alert).is_some(),
        None => silences.of(&alert_of(&row.notice)).is_some(),
    }
}
