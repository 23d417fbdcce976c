//! What the person on call reads and does: the list of incidents, actions on alerts, who was told of one, and
//! what a rule would have sent. Incidents are made in [`crate::alerting`].

mod audience;
mod handling;
mod listing;
mod rule_preview;

pub use self::audience::describe_audience;
pub use self::handling::{handle_alerts, preview_handling, set_acknowledged};
pub use self::listing::{describe_incident, list_incidents, named_incident};
pub use self::rule_preview::preview_rule;
