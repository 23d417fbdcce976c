//! From states to notifications. The master finds `conditions`, and `raise`s alerts with their outbox rows
//! in one commit; it `dispatch`es the outbox behind the fence. `windows` keep it quiet, `rules` and
//! `destinations` say where to `send`, and the `lifeline` works when the database does not. Of monitors
//! that are `shared` between sites, one site notifies.

mod conditions;
mod destinations;
mod dispatch;
mod lifeline;
mod listing;
mod raise;
mod rules;
mod send;
mod shared;
mod windows;
