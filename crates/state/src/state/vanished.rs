//! The ephemeral agents that were lately removed because they had vanished.

use std::time::Duration;

use imbl::OrdMap;
use roost_model::{AgentName, Time};

use crate::rows::RevokedAgentRow;

/// How long one is remembered after its removal.
const KEPT: Duration = Duration::from_mins(10);

/// Only the last removal of a name counts, since whoever had that name came back after each earlier one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Vanished {
    removed_at: OrdMap<AgentName, Time>,
    /// By the time of the removal and the name.
    gone_since: OrdMap<(Time, AgentName), Time>,
}

impl Vanished {
    /// Takes in a removal of any kind. Removals must come in the order in which they were made.
    pub(super) fn note(&mut self, row: &RevokedAgentRow) {
        let (name, at) = (&row.name, row.removal.at);
        self.forget(name);
        if let Some(expiry) = row.expiry.filter(|expiry| !expiry.stopped) {
            self.removed_at.insert(name.clone(), at);
            self.gone_since.insert((at, name.clone()), expiry.gone_since);
        }
        while let Some(((_, oldest), _)) =
            self.gone_since.get_min().filter(|((removed, _), _)| *removed < at - KEPT).cloned()
        {
            self.forget(&oldest);
        }
    }

    fn forget(&mut self, name: &AgentName) {
        if let Some(at) = self.removed_at.remove(name) {
            self.gone_since.remove(&(at, name.clone()));
        }
    }

    /// Since when each was gone, and its name.
    pub fn recent(&self, now: Time) -> impl Iterator<Item = (Time, &AgentName)> {
        let recent = self.gone_since.iter().filter(move |((at, _), _)| now.since(*at) < KEPT);
        recent.map(|((_, name), since)| (*since, name))
    }
}
