//! Affinity groups, their members, and planning again.

use std::collections::{BTreeMap, BTreeSet};

use roost_model::action::Action;
use roost_model::words::{count, few_or_count, list};
use roost_model::{
    Assignment, Caller, ChangeOptions, EventKind, Group, GroupName, Members, Outcome, Problem,
    Proposed, Regrouping,
};
use roost_store::{AgentRow, GroupRow, ServerRow};
use uuid::Uuid;

use super::unchanged;
use crate::Cloud;
use crate::ledger::{Draft, Subject, View};

/// Members that changed group, by the group that each was in before.
type Origins = BTreeMap<Option<GroupName>, Members>;

impl Cloud {
    pub async fn create_group(&self, caller: &Caller, name: &GroupName) -> Result<Group, Problem> {
        Action::ChangeGroups.allow(caller.role)?;
        self.change_for(caller, |draft| {
            check_free(&draft.view, name, None)?;
            draft.group_or_new(name);
            draft.view.describe_group(name)
        })
        .await
    }

    pub async fn rename_group(
        &self,
        caller: &Caller,
        old: &GroupName,
        new: &GroupName,
    ) -> Result<Group, Problem> {
        Action::ChangeGroups.allow(caller.role)?;
        self.change_for(caller, |draft| {
            let group = draft.view.group(old)?.clone();
            if old != new {
                check_free(&draft.view, new, Some(group.id))?;
                draft.put_group(GroupRow { name: new.clone(), ..group });
                draft.note(Subject::Group(new), "name", Some(old), Some(new));
                draft.event(EventKind::GroupRenamed, format!("Renamed the group {old} to {new}."));
                draft.rename_group_in_queries(old, new)?;
            }
            draft.view.describe_group(new)
        })
        .await
    }

    /// Deletes a group, which leaves its members in none.
    pub async fn delete_group(
        &self,
        caller: &Caller,
        name: &GroupName,
        options: &ChangeOptions,
    ) -> Result<Proposed<Outcome>, Problem> {
        Action::ChangeGroups.allow(caller.role)?;
        self.propose(caller, options, |draft| {
            let (view, group) = (&draft.view, draft.view.group(name)?.clone());
            let (members, mut origins) = (view.members_of(group.id), Origins::new());
            draft.note(Subject::Group(name), "name", Some(name), None);
            assign(draft, &Assignment { group: None, members }, &mut origins)?;
            draft.put_group(GroupRow { deleted: true, ..group });
            if !origins.is_empty() {
                draft.replan();
            }
            Ok(draft.outcome(EventKind::GroupDeleted, format!("Deleted the group {name}.")))
        })
        .await
    }

    /// Moves agents and servers between groups, all or none.
    pub async fn regroup(
        &self,
        caller: &Caller,
        Regrouping { assignments }: Regrouping,
        options: &ChangeOptions,
    ) -> Result<Proposed<Outcome>, Problem> {
        Action::ChangeGroups.allow(caller.role)?;
        self.propose(caller, options, |draft| draft.regroup(&assignments)).await
    }

    /// Plans every list again.
    pub async fn rebalance(
        &self,
        caller: &Caller,
        options: &ChangeOptions,
    ) -> Result<Proposed<Outcome>, Problem> {
        Action::Rebalance.allow(caller.role)?;
        self.propose(caller, options, |draft| {
            Ok(match draft.replan() {
                0 => unchanged("Nothing needs to move: every failover list is already as the planner would make it."),
                lists => draft.outcome(EventKind::Rebalanced, format!("Rebalanced {}.", count(lists, "failover list"))),
            })
        })
        .await
    }
}

impl View {
    pub(super) fn members_of(&self, group: Uuid) -> Members {
        let agents = self.agents.values().filter(|agent| agent.group_id == Some(group));
        let servers = self.servers.values().filter(|server| server.group_id == Some(group));
        Members {
            agents: agents.map(|agent| agent.name.clone()).collect(),
            servers: servers.map(|server| server.name.clone()).collect(),
        }
    }
}

impl Draft<'_> {
    /// Moves members between groups and plans again, as one event.
    pub(super) fn regroup(&mut self, assignments: &[Assignment]) -> Result<Outcome, Problem> {
        check_unambiguous(assignments)?;
        let mut origins = Origins::new();
        let mut deeds = Vec::new();
        for assignment in assignments {
            let Members { agents, servers } = assign(self, assignment, &mut origins)?;
            let who = [few_or_count(&servers, "server"), few_or_count(&agents, "agent")];
            let who: Vec<_> = who.into_iter().filter(|part| !part.is_empty()).collect();
            if !who.is_empty() {
                let group = assignment.group.as_ref().map_or("no group", GroupName::as_str);
                deeds.push(format!("{} to {group}", who.join(" and ")));
            }
        }
        if deeds.is_empty() {
            return Ok(unchanged("They are already there, so nothing changed."));
        }
        self.replan();
        let assignments =
            origins.into_iter().map(|(group, members)| Assignment { group, members }).collect();
        let outcome = self.outcome(
            EventKind::MembersMoved,
            format!("Moved {}.", if deeds.len() == 2 { deeds.join(", and ") } else { list(deeds) }),
        );
        Ok(Outcome { undo: Some(Regrouping { assignments }), ..outcome })
    }

    /// The id of the group of that name in any letter case, which is made if there is none.
    pub(crate) fn group_or_new(&mut self, name: &GroupName) -> Uuid {
        let alike = || self.view.groups.values().find(|group| group.name.is_like(name));
        if let Some(group) = self.view.group(name).ok().or_else(alike) {
            return group.id;
        }
        let id = Uuid::new_v4();
        self.put_group(GroupRow { id, name: name.clone(), deleted: false, rev: 0 });
        self.note(Subject::Group(name), "name", None, Some(name));
        self.event(EventKind::GroupCreated, format!("Created the group {name}."));
        id
    }
}

/// Searches ignore case, so two groups whose names differ only in case could not be told apart.
pub(super) fn check_free(
    view: &View,
    name: &GroupName,
    except: Option<Uuid>,
) -> Result<(), Problem> {
    let clashes = |group: &&GroupRow| Some(group.id) != except && group.name.is_like(name);
    match view.groups.values().find(clashes) {
        Some(group) => Err(Problem::name_taken("group", &group.name)),
        None => Ok(()),
    }
}

fn check_unambiguous(assignments: &[Assignment]) -> Result<(), Problem> {
    let mut named = BTreeSet::new();
    for Assignment { members, .. } in assignments {
        let agents = members.agents.iter().map(|name| ("agent", name.as_str()));
        let here: BTreeSet<_> =
            agents.chain(members.servers.iter().map(|name| ("server", name.as_str()))).collect();
        if let Some((kind, name)) = here.intersection(&named).next() {
            return Err(Problem::invalid(format!(
                "The {kind} {name} is put in two groups, and can have only one."
            )));
        }
        named.extend(here);
    }
    Ok(())
}

/// Returns the members that were not in the group already.
fn assign(
    draft: &mut Draft,
    Assignment { group, members }: &Assignment,
    origins: &mut Origins,
) -> Result<Members, Problem> {
    let group_id =
        group.as_ref().map(|name| draft.view.group(name)).transpose()?.map(|group| group.id);
    let mut moved = Members::default();
    for name in &members.servers {
        let server = draft.view.server(name)?.clone();
        if server.group_id != group_id {
            let origin = draft.view.group_name(server.group_id).cloned();
            draft.note(Subject::Server(name), "group", origin.as_ref(), group.as_ref());
            draft.put_server(ServerRow { group_id, ..server });
            origins.entry(origin).or_default().servers.push(name.clone());
            moved.servers.push(name.clone());
        }
    }
    for name in &members.agents {
        let agent = AgentRow::clone(draft.view.agent(name)?);
        if agent.group_id != group_id {
            let origin = draft.view.group_name(agent.group_id).cloned();
            draft.note(Subject::Agent(name), "group", origin.as_ref(), group.as_ref());
            draft.put_agent(AgentRow { group_id, ..agent });
            origins.entry(origin).or_default().agents.push(name.clone());
            moved.agents.push(name.clone());
        }
    }
    Ok(moved)
}
