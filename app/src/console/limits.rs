//! Whether a thing is within the groups of a limited operator. Each answer is a button's `possible`.

use leptos::prelude::*;
use roost_model::{Agent, Alert, Check, GroupName, Page, Problem, Server, ServerName};

use crate::api;
use crate::console::Console;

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
