//! The filters of a search of the timeline.

use super::{Filter, Values};
use crate::word::word_enum;
use crate::{AlertKind, DeliveryState, EntryKind, EntryType, EventKind, MoveCause};

word_enum! {
    /// The filters of a search of the timeline. Labels and groups find agents as they are now.
    TimelineField {
        /// `event`, `move`, `alert`, `notification` or `window`.
        Type = "type",
        Kind = "kind",
        Actor = "actor",
        Server = "server",
        Agent = "agent",
        Check = "check",
        Group = "group",
        /// A move's cause, an alert's kind, or how far a notification has come.
        Cause = "cause",
        /// The server that a move left, and the one that it reached.
        From = "from",
        To = "to",
        /// The rule that sent a notification.
        Rule = "rule",
    }
}

impl Filter for TimelineField {
    const OF: &str = "Entries of the timeline";
    const HAS_LABELS: bool = true;

    fn values(self) -> Values {
        match self {
            Self::Type => Values::OneOf(
                EntryType::ALL
                    .iter()
                    .filter(|it| **it != EntryType::Overflow)
                    .map(|it| it.as_str())
                    .collect(),
            ),
            Self::Kind => {
                let own = EntryKind::ALL.iter().map(|it| it.as_str());
                Values::OneOf(own.chain(EventKind::ALL.iter().map(|it| it.as_str())).collect())
            }
            Self::Cause => {
                let moves = MoveCause::ALL.iter().map(|it| it.as_str());
                let alerts = AlertKind::ALL.iter().map(|it| it.as_str());
                let deliveries = DeliveryState::ALL.iter().map(|it| it.as_str());
                Values::OneOf(moves.chain(alerts).chain(deliveries).collect())
            }
            Self::Actor => Values::Text,
            Self::Server
            | Self::Agent
            | Self::Check
            | Self::Group
            | Self::From
            | Self::To
            | Self::Rule => Values::Name,
        }
    }
}
