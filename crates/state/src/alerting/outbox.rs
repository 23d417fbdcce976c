//! Queues a notification, in the commit that changes its alert.
//!
//! That commit checks the master's epoch under the revision lock.

use roost_model::{DeliveryState, Notice, Time};

use super::receivers::current_receivers;
use crate::draft::Draft;
use crate::rows::{NotificationRow, Queued, Told};

/// Puts the rules' present receivers on record, for when one of them is no longer a rule's.
pub fn remember_receivers(draft: &mut Draft) {
    if draft.history.receivers.is_empty() {
        draft.history.receivers.extend(current_receivers(draft.state()).into_values());
    }
}

pub fn queue_notice(draft: &mut Draft, to: &Told, notice: Notice) -> Queued {
    append_notification(draft, pending_notification(to, notice, draft.now))
}

/// Gives a notification the next place in the delivery log.
pub fn append_notification(draft: &mut Draft, row: NotificationRow) -> Queued {
    let (rev, place) = (draft.revision(), draft.history.notifications.len());
    remember_receivers(draft);
    draft.history.notifications.push(NotificationRow { rev, place, ..row });
    Queued { site: draft.state().cloud.id, rev, place }
}

/// A notification that has no place in the delivery log yet.
pub fn pending_notification(to: &Told, notice: Notice, queued_at: Time) -> NotificationRow {
    NotificationRow {
        rev: 0,
        place: 0,
        lane: to.lane,
        receiver: Some(to.receiver),
        recipient: to.recipient.clone(),
        rule: to.rule_name.clone(),
        alert: Some(notice.alert_id),
        notice,
        delivery: DeliveryState::Pending,
        held: false,
        cancelled: false,
        queued_at,
        attempts: 0,
        attempted_at: None,
        attempted_by: None,
        answer: None,
    }
}
