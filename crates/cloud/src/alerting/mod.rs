//! The master's workers that raise alerts and send notifications. What to raise and whom to tell is decided
//! in `roost_state::alerting`.

mod alertmanager;
mod dead_man;
mod destinations;
mod dispatch;
mod emergency;
mod from_memory;
mod incidents;
mod listing;
mod mail;
mod messages;
mod pagerduty;
mod raise;
mod send;
mod sender;
mod sent;

pub(crate) use self::dead_man::DeadManPinger;
pub use self::destinations::{save_destination, send_test};
pub(crate) use self::dispatch::Dispatcher;
pub(crate) use self::emergency::EmergencyNotifier;
pub use self::emergency::UnstoredAlert;
pub(crate) use self::from_memory::EmergencyRecorder;
pub use self::incidents::{
    preview_rule, read_alert, read_audience, read_incident, search_incidents,
};
pub use self::listing::{DeliveryHealth, delivery_health, list_notifications, search_alerts};
pub(crate) use self::raise::Alerter;
