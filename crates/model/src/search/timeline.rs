//! The filters of a search of the timeline.

use super::{Filter, Values};
use crate::word::word_enum;
use crate::{AlertKind, DeliveryState, EntryKind, EntryType, EventKind, MoveCause};

word_enum! {
    /// The filters of a search of the timeline. Labels and groups find agents as they are now.
    TimelineField {
        /// The record that the entry comes from. `type:notification reminder` finds reminders, and `type:notification
        /// acknowledged` the notifications that passed on an acknowledgement.
        Type = "type",
        /// The kind of an event, or of another entry.
        Kind = "kind",
        /// The user, token or server that did it.
        Actor = "actor",
        /// A server that it is about.
        Server = "server",
        /// An agent that it is about.
        Agent = "agent",
        /// A check that it is about.
        Check = "check",
        /// A group that it is about, or whose present agents or servers it is about.
        Group = "group",
        /// A move's cause, an alert's kind, or a notification's outcome.
        Cause = "cause",
        /// The server that a move left.
        From = "from",
        /// The server that a move reached.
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
