//! Affinity groups, their members, and planning again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use roost_model::words::{count, few_or_count, list};
use roost_model::{
    Assignment, EventKind, Group, GroupMove, GroupName, Members, Outcome, Problem, Regrouping,
    Reversal,
};
use uuid::Uuid;

use crate::draft::{Draft, Subject, unchanged};
use crate::grouping::{pinned_to, put};
use crate::planning::{replan, replan_fleet};
use crate::queries::rename_group_in_queries;
use crate::reports::describe_group;
use crate::rows::{GroupRow, ServerRow};
use crate::state::State;

/// Members that changed group, by the ids of the group that each left and of the one that it joined,
/// and by whether the move pinned them.
type Moved = BTreeMap<(Option<Uuid>, Option<Uuid>, bool), Members>;

pub fn create_group(draft: &mut Draft, name: &GroupName) -> Result<Group, Problem> {
    check_free(draft.state(), name, None)?;
    group_or_new(draft, name);
    describe_group(draft.state(), name)
}

pub fn rename_group(draft: &mut Draft, old: &GroupName, new: &GroupName) -> Result<Group, Problem> {
    let group = draft.state().group(old)?.clone();
    if old != new {
        check_free(draft.state(), new, Some(group.id))?;
        draft.apply(GroupRow { name: new.clone(), ..group });
        draft.note(Subject::Group(new), "name", Some(old), Some(new));
        draft.event(EventKind::GroupRenamed, format!("Renamed the group {old} to {new}."));
        rename_group_in_queries(draft, old, new)?;
    }
    describe_group(draft.state(), new)
}

/// Deletes a group, which leaves its members in none, unless the rule of another matches them. An agent that
/// its own rule had taken goes back to the group that it enrolled in.
pub fn delete_group(draft: &mut Draft, name: &GroupName) -> Result<Outcome, Problem> {
    let (state, group) = (draft.state(), draft.state().group(name)?.clone());
    let Members { agents, servers } = members_of(state, group.id);
    let has_members = !(agents.is_empty() && servers.is_empty());
    draft.note(Subject::Group(name), "name", Some(name), None);
    let members = Members { agents: Vec::new(), servers };
    assign(draft, &Assignment { group: None, members }, &mut Moved::new())?;
    if group.query.is_some() {
        draft.apply(GroupRow { query: None, ..group.clone() });
    }
    for name in &agents {
        let agent = Arc::clone(draft.state().agent(name)?);
        let remains = |id: &Uuid| {
            *id != group.id
                && !agent.membership.is_pinned()
                && draft.state().groups.contains_key(id)
        };
        let enrolled_in = agent.enrolled_in().filter(remains);
        let place = draft.state().group_rules().place(&agent, enrolled_in);
        put(draft, &agent, place);
    }
    draft.apply(GroupRow { deleted: true, ..group });
    if has_members {
        replan(draft)?;
    }
    Ok(draft.outcome(EventKind::GroupDeleted, format!("Deleted the group {name}.")))
}

/// Plans every list again.
pub fn rebalance(draft: &mut Draft) -> Result<Outcome, Problem> {
    Ok(match replan_fleet(draft)? {
        0 => unchanged(
            "Nothing needs to move: every failover list is already as the planner would make it.",
        ),
        lists => draft.outcome(
            EventKind::Rebalanced,
            format!("Rebalanced {}.", count(lists, "failover list")),
        ),
    })
}

pub(crate) fn members_of(state: &State, group: Uuid) -> Members {
    let agents = state.agents.values().filter(|agent| agent.group_id == Some(group));
    let servers = state.servers.values().filter(|server| server.group_id == Some(group));
    Members {
        agents: agents.map(|agent| agent.name.clone()).collect(),
        servers: servers.map(|server| server.name.clone()).collect(),
    }
}

/// Moves members between groups and plans again, as one event. The agents that move are pinned there.
pub fn regroup(draft: &mut Draft, assignments: &[Assignment]) -> Result<Outcome, Problem> {
    check_unambiguous(assignments)?;
    let mut moved = Moved::new();
    let mut deeds = Vec::new();
    for assignment in assignments {
        if let Some(who) = describe(&assign(draft, assignment, &mut moved)?) {
            let group = assignment.group.as_ref().map_or("no group", GroupName::as_str);
            deeds.push(format!("{who} to {group}"));
        }
    }
    if deeds.is_empty() {
        return Ok(unchanged("They are already there, so nothing changed."));
    }
    replan(draft)?;
    let moves = moved.into_iter().map(|((from, to, pinned_them), members)| GroupMove {
        from,
        to,
        members,
        pinned_them,
    });
    let reversal = Reversal { at: draft.now, moves: moves.collect() };
    let back = |it: &GroupMove| Assignment {
        group: draft.state().group_name(it.from).cloned(),
        members: it.members.clone(),
    };
    let undo = Regrouping { assignments: reversal.moves.iter().map(back).collect() };
    let outcome = draft.outcome(
        EventKind::MembersMoved,
        format!("Moved {}.", if deeds.len() == 2 { deeds.join(", and ") } else { list(deeds) }),
    );
    Ok(Outcome { undo: Some(undo), reversal: Some(reversal), ..outcome })
}

/// "east-1 and 40 agents", unless there are none.
pub(crate) fn describe(Members { agents, servers }: &Members) -> Option<String> {
    let parts = [few_or_count(servers, "server"), few_or_count(agents, "agent")];
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    (!parts.is_empty()).then(|| parts.join(" and "))
}

/// The id of the group of that name in any letter case, which is made if there is none.
pub(crate) fn group_or_new(draft: &mut Draft, name: &GroupName) -> Uuid {
    let alike = || draft.state().groups.values().find(|group| group.name.is_like(name));
    if let Some(group) = draft.state().group(name).ok().or_else(alike) {
        return group.id;
    }
    let id = draft.new_id();
    draft.apply(GroupRow {
        id,
        name: name.clone(),
        query: None,
        priority: 0,
        deleted: false,
        rev: 0,
    });
    draft.note(Subject::Group(name), "name", None, Some(name));
    draft.event(EventKind::GroupCreated, format!("Created the group {name}."));
    id
}

/// Searches ignore case, so two groups whose names differ only in case could not be told apart.
pub(crate) fn check_free(
    state: &State,
    name: &GroupName,
    except: Option<Uuid>,
) -> Result<(), Problem> {
    let clashes = |group: &&GroupRow| Some(group.id) != except && group.name.is_like(name);
    match state.groups.values().find(clashes) {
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
    all: &mut Moved,
) -> Result<Members, Problem> {
    let group_id =
        group.as_ref().map(|name| draft.state().group(name)).transpose()?.map(|group| group.id);
    let mut moved = Members::default();
    for name in &members.servers {
        let server = draft.state().server(name)?.clone();
        if server.group_id != group_id {
            let origin = draft.state().group_name(server.group_id).cloned();
            draft.note(Subject::Server(name), "group", origin.as_ref(), group.as_ref());
            all.entry((server.group_id, group_id, false)).or_default().servers.push(name.clone());
            draft.put_server(ServerRow { group_id, ..server });
            moved.servers.push(name.clone());
        }
    }
    for name in &members.agents {
        let agent = Arc::clone(draft.state().agent(name)?);
        if agent.group_id != group_id {
            put(draft, &agent, pinned_to(&agent, group_id));
            all.entry((agent.group_id, group_id, !agent.membership.is_pinned()))
                .or_default()
                .agents
                .push(name.clone());
            moved.agents.push(name.clone());
        }
    }
    Ok(moved)
}
