//! Which agents and servers are selected.

use std::collections::BTreeSet;
use std::fmt;

use leptos::prelude::*;
use roost_model::{AgentName, Members, ServerName, words};

/// Something that can be in a group.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Member {
    Server(ServerName),
    Agent(AgentName),
}

impl Member {
    /// Reads back what `Display` wrote into an element's `data-member`.
    pub(super) fn of(element: &web_sys::Element) -> Option<Self> {
        match element.get_attribute("data-member")?.split_once(':')? {
            ("server", name) => name.parse().ok().map(Self::Server),
            (_, name) => name.parse().ok().map(Self::Agent),
        }
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server(name) => write!(f, "server:{name}"),
            Self::Agent(name) => write!(f, "agent:{name}"),
        }
    }
}

/// Members as the API takes them.
pub(super) fn gather(members: impl IntoIterator<Item = Member>) -> Members {
    let mut gathered = Members::default();
    for member in members {
        match member {
            Member::Server(name) => gathered.servers.push(name),
            Member::Agent(name) => gathered.agents.push(name),
        }
    }
    gathered
}

/// "web-01", or "1 server and 2 agents".
pub(super) fn describe(members: &Members) -> String {
    match (members.servers.as_slice(), members.agents.as_slice()) {
        ([server], []) => server.to_string(),
        ([], [agent]) => agent.to_string(),
        (servers, agents) => {
            let counts = [(servers.len(), "server"), (agents.len(), "agent")];
            words::list(
                counts.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| words::count(*n, noun)),
            )
        }
    }
}

/// Context: the selection of one page.
#[derive(Clone, Copy, Default)]
pub struct Selection(RwSignal<BTreeSet<Member>>);

impl Selection {
    pub fn provide() -> Self {
        let selection = Self::default();
        provide_context(selection);
        selection
    }

    pub fn current() -> Self {
        expect_context()
    }

    pub fn has(self, member: &Member) -> bool {
        self.0.read().contains(member)
    }

    pub fn is_empty(self) -> bool {
        self.0.read().is_empty()
    }

    /// The selected member, if there is exactly one.
    pub fn only(self) -> Option<Member> {
        let members = self.0.read();
        members.first().filter(|_| members.len() == 1).cloned()
    }

    pub fn members(self) -> Members {
        gather(self.0.get())
    }

    /// Like `clear`, this may come after the page has gone, and then does nothing.
    pub fn set(self, members: impl IntoIterator<Item = Member>, selected: bool) {
        self.0.try_update(|selection| {
            for member in members {
                if selected {
                    selection.insert(member);
                } else {
                    selection.remove(&member);
                }
            }
        });
    }

    pub fn clear(self) {
        self.0.try_update(BTreeSet::clear);
    }
}
