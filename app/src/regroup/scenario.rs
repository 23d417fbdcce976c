//! Moves that are only supposed. While a page has a scenario, a drag changes that and not the cloud.

use std::collections::BTreeMap;
use std::sync::Arc;

use leptos::prelude::*;
use roost_model::{Assignment, GroupName, Members, Regrouping, ServerName};

use super::selection::{Member, describe, gather};
use super::{confirmation, report, title};
use crate::api::Proposal;
use crate::console::Console;
use crate::preview::Room;

/// Context: the moves of a what-if, oldest first.
#[derive(Clone, Copy)]
pub struct SupposedMoves {
    is_on: Memo<bool>,
    moves: RwSignal<Vec<Assignment>>,
}

impl SupposedMoves {
    /// They last for as long as `is_on` holds.
    pub fn provide(is_on: Memo<bool>) -> Self {
        let supposed = Self { is_on, moves: RwSignal::default() };
        Effect::new(move || {
            if !is_on.get() {
                supposed.discard();
            }
        });
        provide_context(supposed);
        supposed
    }

    /// Itself, if moves are only to be supposed now.
    pub(super) fn if_on(self) -> Option<Self> {
        self.is_on.get().then_some(self)
    }

    pub(super) fn add(self, assignment: Assignment) {
        self.moves.write().push(assignment);
    }

    pub fn undo(self) {
        self.moves.write().pop();
    }

    pub fn discard(self) {
        self.moves.try_set(Vec::new());
    }

    /// Each in words: "3 agents to west".
    pub fn describe(self) -> Vec<String> {
        let say =
            |it: &Assignment| format!("{} to {}", describe(&it.members), title(it.group.as_ref()));
        self.moves.read().iter().map(say).collect()
    }

    /// The group that a server was last moved to, if it has been moved.
    pub fn group_of(self, server: &ServerName) -> Option<Option<GroupName>> {
        let moves = self.moves.read();
        moves.iter().rfind(|it| it.members.servers.contains(server)).map(|it| it.group.clone())
    }

    /// All of them as one request, in which each member is where it was moved last.
    pub fn assignments(self) -> Vec<Assignment> {
        let mut seen = std::collections::BTreeSet::new();
        let mut groups = BTreeMap::<_, Vec<Member>>::new();
        for Assignment { group, members: Members { agents, servers } } in
            self.moves.get().into_iter().rev()
        {
            let members = agents
                .into_iter()
                .map(Member::Agent)
                .chain(servers.into_iter().map(Member::Server));
            groups.entry(group).or_default().extend(members.filter(|it| seen.insert(it.clone())));
        }
        groups
            .into_iter()
            .map(|(group, members)| Assignment { group, members: gather(members) })
            .collect()
    }

    /// The dialog that makes them real.
    pub fn dialog(self) -> AnyView {
        let console = Console::current();
        let proposal =
            Proposal::post("memberships", &Regrouping { assignments: self.assignments() });
        let conclude = Arc::new(move |outcome| {
            self.discard();
            report(console, outcome);
        });
        confirmation(
            "Apply these moves to the real cloud?".into(),
            "Apply",
            proposal,
            Room::Dialog,
            conclude,
        )
    }
}
