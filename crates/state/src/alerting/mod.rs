//! From states to notifications. The master finds `conditions`, and `raise`s alerts with their outbox rows in
//! one commit. `windows` silence them. `rules` and `destinations` say which `receivers` there are, and
//! `audience` what each has yet to be told. Of monitors that are `shared` between sites, one site notifies.
//!
//! `grouping` puts new alerts into `incidents`, which have a `summary`. `routing` queues what is sent of one
//! alert, and `announce` what is sent of a whole incident. What had to be sent from memory is `unstored`.

mod announce;
mod audience;
mod conditions;
mod destinations;
mod grouping;
mod incidents;
mod listing;
mod matching;
mod notices;
mod outbox;
mod raise;
mod receivers;
mod renewal;
mod routing;
mod rules;
mod shared;
mod summary;
mod triage;
mod unstored;
mod window_runs;
mod windows;

pub use self::audience::audience;
pub use self::conditions::{AFTERMATH, StoredTroubles, find_conditions};
pub(crate) use self::destinations::may_edit_destination;
pub use self::destinations::{
    delete_destination, find_destination, list_destinations, put_destination, read_destination,
};
pub(crate) use self::grouping::TOGETHER;
pub use self::listing::{Silences, alert_count, check_alerts, list_alerts};
pub(crate) use self::matching::alert_matches;
pub use self::notices::{ending_of, new_alert, notice_of};
pub use self::outbox::pending_notification;
pub(crate) use self::raise::carry_alerts_over;
pub use self::raise::{AlertRound, raise_alerts};
pub use self::receivers::{
    RECEIVER_PATIENCE, current_receivers, failing_destinations, failing_lanes, receivers_in_use,
    receivers_of, rule_routes, transport_of,
};
pub use self::renewal::notices_to_renew;
pub(crate) use self::rules::define_rule;
pub use self::rules::{
    delete_rule, describe_notification, describe_rules, put_rule, read_rule, rule_destination,
    uncovered_own_alerts,
};
pub(crate) use self::shared::told_by_sites;
pub use self::shared::{is_firing, notify_for_sites, shared_monitors};
pub use self::triage::{
    NextStep, cancelled, follows_a_firing, is_held_by_window, next_step, offered_again,
};
pub use self::unstored::{Unrecorded, record_unstored};
pub(crate) use self::window_runs::PastWindows;
pub use self::window_runs::window_runs;
pub use self::windows::{apply_windows, delete_window, list_windows, put_window, read_window};
pub(crate) use self::windows::{open_silence, server_of};
