//! From states to notifications. The master finds `conditions`, and `raise`s alerts with their outbox rows
//! in one commit; it `dispatch`es the outbox behind the fence. `windows` keep it quiet. `rules` and
//! `destinations` say which `receivers` to `send` to, and `telling` what each has yet to hear. Of monitors
//! that are `shared` between sites, one site notifies. An `emergency` is told without the database, and the
//! `dead_man` service notices when nothing can be told at all.

mod conditions;
mod dead_man;
mod destinations;
mod dispatch;
mod emergency;
mod listing;
mod mail;
mod raise;
mod receivers;
mod rules;
mod send;
mod shared;
mod telling;
mod triage;
mod windows;

pub use self::emergency::UnstoredAlert;
pub use self::receivers::DeliveryHealth;
