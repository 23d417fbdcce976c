//! Finds a page of agents without reading every row.
//!
//! The rows of a large fleet lie all over the memory, and a pass over them mostly waits for it. So the index
//! keeps the names side by side, and judges a search once for all agents that are alike.
//!
//! Agents are alike if they have the same labels, group, servers and version. The index is built at the first
//! search, and then follows the state by comparison. Only the page that was asked for is sorted.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use imbl::ordmap::DiffItem;
use roost_model::{
    AgentQuery, AgentSort, GroupName, Labels, Page, Paging, Problem, ServerName, Time,
};
use uuid::Uuid;

use super::agent_search::{Condition, Verdict};
use super::agents::Seen;
use crate::rows::AgentRow;
use crate::state::{Fleet, State};

/// It catches up with whichever state it is asked about, at a cost by the size of the difference.
#[derive(Debug, Default)]
pub struct AgentIndex {
    fleet: Fleet,
    /// In order of name.
    entries: Vec<Entry>,
    names: String,
    /// A row of each likeness that there has been, and its place among them.
    examples: Vec<Arc<AgentRow>>,
    likenesses: HashMap<Likeness, usize>,
    /// How many changes may have left a name or an example behind that no entry uses.
    outdated: usize,
}

#[derive(Debug)]
struct Entry {
    row: Arc<AgentRow>,
    name: Range<usize>,
    example: usize,
}

/// What agents must have in common to share a [`Verdict`] and a rank.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Likeness {
    labels: Arc<Labels>,
    group_id: Option<Uuid>,
    primary: Option<ServerName>,
    linked_to: Option<ServerName>,
    version: String,
}

impl AgentIndex {
    /// Agents that rank alike are in order of name.
    pub fn find(
        &mut self,
        state: &State,
        query: &AgentQuery,
        paging: Paging,
        now: Time,
    ) -> Result<Page<Arc<AgentRow>>, Problem> {
        let conditions = Condition::all_of(state, query.q.as_deref().unwrap_or_default())?;
        let (sort, descending) =
            (query.sort.unwrap_or(AgentSort::Name), query.descending == Some(true));
        if conditions.is_empty() && sort == AgentSort::Name && !descending {
            // The fleet is in that order already, so the usual first page never waits for the index.
            let rows = state.agents.values().skip(paging.offset as usize);
            let items = rows.take(paging.limit.get() as usize).cloned().collect();
            return Ok(Page { items, total: state.agents.len() });
        }
        self.follow(&state.agents);

        let grace = state.agent_grace();
        let examples =
            Vec::from_iter(self.examples.iter().map(|row| Seen::new(state, row, now, grace)));
        let verdicts = Vec::from_iter(
            examples
                .iter()
                .flat_map(|example| conditions.iter().map(move |it| it.verdict(example))),
        );
        let ranks = shared_ranks(&examples, sort);

        let mut found = Vec::with_capacity(self.entries.len());
        for (place, entry) in self.entries.iter().enumerate() {
            let seen = || Seen::new(state, &entry.row, now, grace);
            let mut judged = conditions.iter().zip(&verdicts[entry.example * conditions.len()..]);
            if judged.all(|(condition, verdict)| match verdict {
                Verdict::Known(holds) => *holds,
                Verdict::ByName => condition.holds_for_name(entry.name(&self.names)),
                Verdict::ByRow => condition.holds_for(&seen()),
            }) {
                let rank = ranks[entry.example].unwrap_or_else(|| own_rank(&seen(), sort));
                found.push((rank, place));
            }
        }
        let page = select_page(found, paging, descending);
        Ok(page.map(|(_, place)| Arc::clone(&self.entries[place].row)))
    }

    /// Catches up ahead of the next search. An index that no search has needed stays empty.
    pub fn keep_up(&mut self, state: &State) {
        if !self.entries.is_empty() {
            self.follow(&state.agents);
        }
    }

    fn follow(&mut self, fleet: &Fleet) {
        if self.outdated > self.entries.len() {
            *self = Self::default();
        }
        let before = std::mem::replace(&mut self.fleet, fleet.clone());
        let (mut added, mut removed) = (Vec::new(), BTreeSet::new());
        for change in before.diff(fleet) {
            match change {
                DiffItem::Add(_, row) => added.push(self.new_entry(row)),
                DiffItem::Update { new: (_, row), .. } => self.update(row),
                DiffItem::Remove(name, _) => removed.extend([name.as_str()]),
            }
        }
        let Self { entries, names, outdated, .. } = self;
        if !removed.is_empty() {
            entries.retain(|entry| !removed.contains(entry.name(names)));
            *outdated += removed.len();
        }
        if !added.is_empty() {
            // Both are in order already, so the stable sort only merges them.
            entries.extend(added);
            entries.sort_by(|a, b| a.name(names).cmp(b.name(names)));
        }
    }

    fn new_entry(&mut self, row: &Arc<AgentRow>) -> Entry {
        let start = self.names.len();
        self.names.push_str(row.name.as_str());
        Entry { row: Arc::clone(row), name: start..self.names.len(), example: self.example_of(row) }
    }

    fn update(&mut self, row: &Arc<AgentRow>) {
        let known = self.examples.len();
        let (example, name) = (self.example_of(row), row.name.as_str());
        // A failover moves thousands of agents between a few likenesses, and is no reason to start again.
        self.outdated += self.examples.len() - known;
        if let Ok(place) = self.entries.binary_search_by(|it| it.name(&self.names).cmp(name)) {
            let entry = &mut self.entries[place];
            (entry.row, entry.example) = (Arc::clone(row), example);
        }
    }

    fn example_of(&mut self, row: &Arc<AgentRow>) -> usize {
        let likeness = Likeness {
            labels: Arc::clone(&row.labels),
            group_id: row.group_id,
            primary: row.failover_list.first().cloned(),
            linked_to: row.link.as_ref().filter(|it| it.end.is_none()).map(|it| it.server.clone()),
            version: row.version.clone(),
        };
        *self.likenesses.entry(likeness).or_insert_with(|| {
            self.examples.push(Arc::clone(row));
            self.examples.len() - 1
        })
    }
}

impl Entry {
    fn name<'a>(&self, names: &'a str) -> &'a str {
        &names[self.name.clone()]
    }
}

/// For each example, the rank of all that are like it, unless each has its own.
fn shared_ranks<'a>(examples: &[Seen<'a>], sort: AgentSort) -> Vec<Option<i64>> {
    let word = |example: &Seen<'a>| -> Option<&'a str> {
        match sort {
            AgentSort::Group => example.group().map(GroupName::as_str),
            AgentSort::Server => example.server().map(ServerName::as_str),
            AgentSort::Primary => example.primary().map(ServerName::as_str),
            AgentSort::Version => Some(example.row.version.as_str()),
            AgentSort::Name | AgentSort::State | AgentSort::Since => None,
        }
    };
    let mut words = Vec::from_iter(examples.iter().map(word));
    words.sort_unstable();
    words.dedup();
    let rank = |example: &Seen<'a>| match sort {
        AgentSort::Since => None,
        AgentSort::State => example.server().map(|_| own_rank(example, sort)),
        _ => Some(words.partition_point(|it| *it < word(example)) as i64),
    };
    examples.iter().map(rank).collect()
}

fn own_rank(agent: &Seen, sort: AgentSort) -> i64 {
    if sort == AgentSort::Since { agent.since.millis() } else { agent.status as i64 }
}

/// Sorts only the page.
fn select_page<T: Ord>(mut all: Vec<T>, paging: Paging, descending: bool) -> Page<T> {
    let order = |a: &T, b: &T| if descending { b.cmp(a) } else { a.cmp(b) };
    let total = all.len();
    let start = total.min(paging.offset as usize);
    let end = total.min(start.saturating_add(paging.limit.get() as usize));
    if start == end {
        return Page { items: Vec::new(), total };
    }
    all.select_nth_unstable_by(end - 1, order);
    all.truncate(end);
    all.select_nth_unstable_by(start, order);
    let mut items = all.split_off(start);
    items.sort_unstable_by(order);
    Page { items, total }
}
