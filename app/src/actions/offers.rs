//! The actions that can be found by their names, away from the pages that have their buttons.

use std::sync::Arc;

use leptos::prelude::*;
use roost_model::action::{self, Action};
use roost_model::{Agent, Check, Group, Intent, Mode, Problem, Server, ServerPatch};

use wasm_split_helpers::wasm_split;

use super::{
    access, agents, checks, commands, drills, events, federation, groups, import, lease,
    maintenance, notifications, pacing, rollouts, secrets, servers, sites, windows,
};
use crate::api;
use crate::console::Console;
use crate::parts::Fetched;

pub type Run = Arc<dyn Fn(Console) + Send + Sync>;

/// An action, and whether the caller's role and the state of the cloud allow it.
pub struct Offer {
    pub title: String,
    pub allowed: Result<(), Problem>,
    pub run: Run,
}

/// The ways to list actions. They reach every dialog, and so are a part of their own.
#[derive(Clone, Copy)]
pub struct Offers {
    pub general: fn(Console) -> Vec<Offer>,
    pub of_server: fn(Console, &Server, &[Server]) -> Vec<Offer>,
    pub of_group: fn(Console, &Group) -> Vec<Offer>,
    pub of_agent: fn(Console, &Agent) -> Vec<Offer>,
    pub of_check: fn(Console, &Check) -> Vec<Offer>,
}

#[wasm_split(actions, fallible)]
pub fn fetch() -> Fetched<Offers> {
    Ok(Offers { general, of_server, of_group, of_agent, of_check })
}

type General = (&'static str, Action, fn(Console));

const GENERAL: &[General] = &[
    ("Add a server…", Action::Read, |it| {
        it.dialogs.open(servers::add_dialog, it.feed.status.get_untracked().database);
    }),
    ("Add an agent…", Action::ManageAccess, |it| it.dialogs.open(agents::add_dialog, ())),
    ("New group…", Action::NameGroups, |it| it.dialogs.open(groups::naming_dialog, None)),
    ("Import group membership…", Action::ChangeGroups, |it| {
        it.dialogs.open(import::import_dialog, ())
    }),
    ("Rebalance…", Action::Rebalance, |it| it.dialogs.open(pacing::rebalance_dialog, ())),
    ("Rolling restart…", Action::Rollout, |it| it.dialogs.open(rollouts::rollout_dialog, ())),
    ("Send a command…", Action::SendCommands, |it| it.dialogs.open(commands::send_dialog, ())),
    ("New check…", Action::ChangeChecks, |it| it.dialogs.open(checks::check_dialog, None)),
    ("New secret…", Action::ChangeSecrets, |it| it.dialogs.open(secrets::secret_dialog, None)),
    ("New notification rule…", Action::ChangeRules, |it| {
        it.dialogs.open(notifications::rule_dialog, None)
    }),
    ("New destination…", Action::Read, |it| {
        it.dialogs.open(notifications::destination_dialog, None)
    }),
    ("New maintenance window…", Action::ChangeWindows, |it| {
        it.dialogs.open(windows::window_dialog, None)
    }),
    ("Purge events…", Action::PurgeEvents, |it| it.dialogs.open(events::purge_dialog, ())),
    ("Add a peer site…", Action::ManagePeers, |it| it.dialogs.open(sites::peer_dialog, None)),
    ("Trust a caller…", Action::ManageCallers, |it| {
        it.dialogs.open(federation::trust_dialog, None)
    }),
    ("Invite a user…", Action::ManageAccess, |it| it.dialogs.open(access::invite_dialog, ())),
    ("New token…", Action::ManageAccess, |it| it.dialogs.open(access::token_dialog, ())),
];

/// Only a user has one.
const PASSWORD: General =
    ("Change password…", Action::Read, |it| it.dialogs.open(access::password_dialog, ()));

const SESSIONS: General = ("Your sessions…", Action::Read, |it| {
    it.dialogs.open(super::sessions::sessions_dialog, None)
});

/// The actions that are about no one thing.
fn general(console: Console) -> Vec<Offer> {
    let offer = |&(title, needs, run): &General| Offer {
        title: title.to_owned(),
        allowed: console.allow(needs),
        run: Arc::new(run),
    };
    let mut all: Vec<_> = GENERAL.iter().map(offer).collect();
    if console.caller.read().user.is_some() {
        all.push(offer(&PASSWORD));
        all.push(offer(&SESSIONS));
    }
    all
}

/// What can be done to `server`. `all` is the whole cloud.
fn of_server(console: Console, server: &Server, all: &[Server]) -> Vec<Offer> {
    let name = &server.name;
    let allow = |needs| console.allow(needs).and_then(|()| console.own_server(server));
    let offer = |title, needs, possible: Result<(), Problem>, run| {
        about(server, title, allow(needs).and(possible), run)
    };
    let mode = if server.maintenance.is_some() || server.drain.is_some() {
        offer(format!("Return {name} to normal"), Action::ChangeMode, Ok(()), return_to_normal)
    } else {
        let subject = (server.clone(), action::enter_maintenance(server, all).err());
        let title = format!("Start maintenance of {name}…");
        about(&subject, title, allow(Action::ChangeMode), |it, subject| {
            it.dialogs.open(maintenance::maintenance_dialog, subject)
        })
    };
    let can_lead = match server.mode {
        _ if server.master => Err(Problem::conflict(format!("{name} is the master already."))),
        Mode::Down => Err(Problem::conflict(format!("{name} is down."))),
        Mode::Normal | Mode::Maintenance => Ok(()),
    };
    vec![
        mode,
        offer(
            format!("Drain {name}…"),
            Action::ChangeMode,
            action::drain(server, all),
            |it, server| {
                it.dialogs.open(maintenance::drain_dialog, server);
            },
        ),
        offer(
            format!("Run a drill of {name}…"),
            Action::Drill,
            action::drill(server, all),
            |it, server| {
                it.dialogs.open(drills::drill_dialog, (server.name.clone(), vec![server.name]));
            },
        ),
        offer(
            format!("Hand the master's lease to {name}…"),
            Action::HandOver,
            can_lead,
            |it, server| {
                it.dialogs.open(lease::handover_dialog, server.name);
            },
        ),
        offer(format!("Edit server {name}…"), Action::EditServer, Ok(()), |it, server| {
            it.dialogs.open(servers::edit_dialog, server);
        }),
        offer(
            format!("Remove server {name}…"),
            Action::RemoveServer,
            action::remove_server(server, all),
            |it, server| {
                it.dialogs.open(servers::remove_dialog, server);
            },
        ),
    ]
}

fn return_to_normal(console: Console, server: Server) {
    console.perform(async move {
        let patch = ServerPatch { mode: Some(Intent::Normal), ..ServerPatch::default() };
        let changed = api::patch::<Server>(&format!("servers/{}", server.name), &patch).await;
        changed.map(|server| maintenance::new_mode(&server))
    });
}

/// What can be done to `group`.
fn of_group(console: Console, group: &Group) -> Vec<Offer> {
    let offer = |verb: &str, needs, run| {
        let title = format!("{verb} group {}…", group.name);
        let own = console.own_group("Changing its rule", Some(&group.name));
        about(group, title, console.allow(needs).and(own), run)
    };
    vec![
        offer("Rename", Action::NameGroups, |it, group| {
            it.dialogs.open(groups::naming_dialog, Some(group.name))
        }),
        offer("Edit the rule of", Action::ChangeGroups, |it, group| {
            it.dialogs.open(groups::rule_dialog, group)
        }),
        offer("Delete", Action::NameGroups, |it, group| {
            it.dialogs.open(groups::delete_dialog, group)
        }),
    ]
}

/// What can be done to `agent`.
fn of_agent(console: Console, Agent { name, .. }: &Agent) -> Vec<Offer> {
    let (title, allowed) = (format!("Remove agent {name}…"), console.allow(Action::RemoveAgents));
    vec![about(name, title, allowed, |it, name| {
        it.dialogs.open(agents::remove_dialog, (vec![name], None))
    })]
}

/// What can be done to `check`.
fn of_check(console: Console, check: &Check) -> Vec<Offer> {
    let offer = |verb: &str, run| {
        let title = format!("{verb} check {}…", check.name);
        about(check, title, console.allow(Action::ChangeChecks).and(console.own_check(check)), run)
    };
    vec![
        offer("Edit", |it, check| it.dialogs.open(checks::check_dialog, Some(check))),
        offer("Delete", |it, check| it.dialogs.open(checks::delete_dialog, check)),
    ]
}

/// An action on a copy of `thing`, as that is now.
fn about<T: Clone + Send + Sync + 'static>(
    thing: &T,
    title: String,
    allowed: Result<(), Problem>,
    run: fn(Console, T),
) -> Offer {
    let thing = thing.clone();
    Offer { title, allowed, run: Arc::new(move |console| run(console, thing.clone())) }
}
