//! Whether a thing is within the groups of a limited operator. Each answer is a button's `possible`.

use std::collections::BTreeSet;

use leptos::prelude::*;
use roost_model::{
    Agent, AgentName, AgentSets, Alert, Check, GroupName, Members, Page, Problem, Rebalance,
    Server, ServerName,
};

use crate::api::{self, Query};
use crate::console::Console;
use crate::url;

/// For a selection or a drag, which has only the names of its members.
#[derive(Clone, Copy)]
pub struct OwnMembers {
    console: Console,
    /// The caller's agents, and every server. Only a limited operator needs them.
    lists: Option<(Query<AgentSets>, Query<Page<Server>>)>,
}

impl OwnMembers {
    /// Refuses the first member that is outside the groups. Until the lists have come, only the server does.
    pub fn permit(self, members: &Members) -> Result<(), Problem> {
        let caller = self.console.caller.get();
        let Some((agents, servers)) = self.lists.filter(|_| caller.groups.is_some()) else {
            return Ok(());
        };
        let servers_own = |page: &Page<Server>| {
            let mut named = page.items.iter().filter(|it| members.servers.contains(&it.name));
            named.try_for_each(|server| self.console.own_server(server))
        };
        servers.with(servers_own).unwrap_or(Ok(()))?;
        let stranger = |own: &AgentSets| {
            let own: BTreeSet<&AgentName> = own.sets.iter().flat_map(|set| &set.agents).collect();
            members.agents.iter().find(|name| !own.contains(*name)).cloned()
        };
        match agents.with(stranger).flatten() {
            None => Ok(()),
            Some(name) => Err(caller.refusal(
                format!("The agent {name} is outside your groups"),
                "Leave it out, or ask an admin.",
            )),
        }
    }
}

impl Console {
    pub fn own_server(self, Server { name, group, .. }: &Server) -> Result<(), Problem> {
        self.caller.read().permit_member(format!("The server {name}"), group.as_ref())
    }

    pub fn own_agent(self, Agent { name, group, .. }: &Agent) -> Result<(), Problem> {
        self.caller.read().permit_member(format!("The agent {name}"), group.as_ref())
    }

    pub fn own_group(self, doing: &str, group: Option<&GroupName>) -> Result<(), Problem> {
        self.caller.read().permit_group(doing, group)
    }

    pub fn own_check(self, check: &Check) -> Result<(), Problem> {
        self.caller.read().permit_check(&check.name, &check.spec)
    }

    pub fn own_alert(self, alert: &Alert) -> Result<(), Problem> {
        self.caller.read().permit_member("What this alert is about", alert.belongs_to.as_ref())
    }

    pub fn own_rebalance(self, rebalance: &Rebalance) -> Result<(), Problem> {
        let caller = self.caller.get();
        let mut groups = rebalance.groups.iter();
        groups.try_for_each(|it| caller.permit_member("An agent of this rebalance", it.as_ref()))
    }

    pub fn own_members(self) -> OwnMembers {
        let is_limited = self.caller.read_untracked().groups.is_some();
        let own_agents = move || {
            let search = self.caller.read().group_term().unwrap_or_else(|| "-name:*".to_owned());
            url::with_query("topology/sets", [("q", search.as_str())])
        };
        let lists = is_limited.then(|| {
            let servers = api::query::<Page<Server>>(|| "servers?limit=1000".into());
            (api::query::<AgentSets>(own_agents), servers)
        });
        OwnMembers { console: self, lists }
    }

    /// For something that has only the names of its servers, such as a rollout.
    pub fn own_servers(self, names: Vec<ServerName>) -> Signal<Result<(), Problem>> {
        // Nobody else needs the list.
        if self.caller.read_untracked().groups.is_none() {
            return Signal::stored(Ok(()));
        }
        let servers = api::query::<Page<Server>>(|| "servers?limit=1000".into());
        Signal::derive(move || {
            let all_own = |page: &Page<Server>| {
                let mut named = page.items.iter().filter(|it| names.contains(&it.name));
                named.try_for_each(|server| self.own_server(server))
            };
            servers.with(all_own).unwrap_or(Ok(()))
        })
    }
}
