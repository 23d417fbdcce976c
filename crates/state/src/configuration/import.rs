//! Group membership from a spreadsheet, all or nothing.

use std::collections::{BTreeMap, HashMap};

use roost_model::words::{count, excerpt, list};
use roost_model::{AgentName, Assignment, FieldError, GroupName, Members, Outcome, Problem};

use super::sheet::{Row, Sheet};
use crate::draft::Draft;
use crate::groups::{group_or_new, regroup};
use crate::state::State;

/// Moves each agent that a CSV file names into the group beside it, which is made if need be.
pub fn import(draft: &mut Draft, Sheet { rows, choices }: &Sheet) -> Result<Outcome, Problem> {
    if rows.is_empty() {
        return Err(Problem::invalid("The file has no rows below its header."));
    }
    let assignments = resolve(draft.state(), rows)
        .map_err(|problem| Problem { detail: format!("{choices}{}", problem.detail), ..problem })?;
    let named = assignments.iter().filter_map(|assignment| assignment.group.as_ref());
    let new: Vec<_> = named.filter(|name| draft.state().group(name).is_err()).collect();
    if new.len() > MOST_NEW_GROUPS {
        let groups = count(new.len(), "group");
        return Err(Problem::invalid(format!(
            "The file would create {groups}, and the limit is {MOST_NEW_GROUPS}."
        )));
    }
    for name in &new {
        group_or_new(draft, name);
    }
    let outcome = regroup(draft, &assignments)?;
    let created = (!new.is_empty()).then(|| format!("Created {}. ", list(new)));
    let summary = format!("{choices}{}{}", created.unwrap_or_default(), outcome.summary);
    Ok(Outcome { summary, ..outcome })
}

const MOST_FAULTS: usize = 100;
/// More are surely a column of something else, and each is an event and a box on the topology.
const MOST_NEW_GROUPS: usize = 1_000;

fn resolve(state: &State, rows: &[Row]) -> Result<Vec<Assignment>, Problem> {
    let mut names = Names::of(state);
    let mut said = BTreeMap::<&AgentName, (u64, Option<GroupName>)>::new();
    let mut faults = Vec::new();
    for Row { line, agent, group } in rows {
        let read = names.agent(agent).and_then(|agent| {
            let group = names.group(group)?;
            let (first, other) = said.entry(agent).or_insert_with(|| (*line, group.clone()));
            let [here, there] =
                [&group, &*other].map(|it| it.as_ref().map_or("no group", |it| it.as_str()));
            if group == *other {
                return Ok(());
            }
            Err(format!("puts {agent} in {here}, but line {first} puts it in {there}"))
        });
        faults
            .extend(read.err().map(|detail| FieldError { field: format!("line {line}"), detail }));
    }
    if !faults.is_empty() {
        return Err(refusal(faults));
    }

    let mut groups = BTreeMap::<_, Members>::new();
    for (agent, (_, group)) in said {
        groups.entry(group).or_default().agents.push(agent.clone());
    }
    Ok(groups.into_iter().map(|(group, members)| Assignment { group, members }).collect())
}

fn refusal(mut faults: Vec<FieldError>) -> Problem {
    let lines = count(faults.len(), "line");
    let cut = if faults.len() > MOST_FAULTS {
        format!(" These are the first {MOST_FAULTS}.")
    } else {
        String::new()
    };
    faults.truncate(MOST_FAULTS);
    let detail = format!("Nothing was imported, because of {lines}.{cut}");
    Problem { errors: faults, ..Problem::invalid(detail) }
}

/// The cloud's names in lower case: spreadsheets capitalize what is typed into them.
struct Names<'a> {
    agents: HashMap<String, Vec<&'a AgentName>>,
    groups: HashMap<String, GroupName>,
}

impl<'a> Names<'a> {
    fn of(state: &'a State) -> Self {
        let mut agents = HashMap::<_, Vec<_>>::new();
        for name in state.agents.keys() {
            agents.entry(name.as_str().to_ascii_lowercase()).or_default().push(name);
        }
        let groups = state.groups.values().map(|group| &group.name);
        let groups = groups.map(|name| (name.as_str().to_ascii_lowercase(), name.clone()));
        Self { agents, groups: groups.collect() }
    }

    fn agent(&self, cell: &str) -> Result<&'a AgentName, String> {
        match self.agents.get(&cell.to_ascii_lowercase()).map_or(&[][..], Vec::as_slice) {
            [] if cell.is_empty() => Err("has a group, but no agent".to_owned()),
            [] => Err(format!("names {:?}, which is no agent of this cloud", excerpt(cell, 80))),
            [only] => Ok(only),
            alike => alike
                .iter()
                .copied()
                .find(|name| **name == cell)
                .ok_or_else(|| format!("names {cell}, which could be any of {}", list(alike))),
        }
    }

    /// A new group is spelt as it is where it first stands.
    fn group(&mut self, cell: &str) -> Result<Option<GroupName>, String> {
        if cell.is_empty() {
            return Ok(None);
        }
        if cell.ends_with('.') && !self.groups.contains_key(&cell.to_ascii_lowercase()) {
            let cell = excerpt(cell, 80);
            return Err(format!(
                "would create the group {cell:?}; if its last dot is meant, create it first"
            ));
        }
        let name = cell.parse().map_err(|rule| format!("has a bad group: {rule}"))?;
        Ok(Some(self.groups.entry(cell.to_ascii_lowercase()).or_insert(name).clone()))
    }
}
