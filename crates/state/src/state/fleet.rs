//! The agents, with the counts and indexes that spare readers a pass over all of them.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Deref;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use roost_engine::beats;
use roost_model::{AgentName, Endpoint, Labels, ServerName, Slowdown};
use uuid::Uuid;

use super::pool::Pool;
use crate::rows::AgentRow;

/// Reads as a map from names to rows. Each write keeps the rest current, at a cost that does not grow with
/// the fleet.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fleet {
    rows: OrdMap<AgentName, Arc<AgentRow>>,
    cohorts: imbl::HashMap<Cohort, usize>,
    selections: OrdMap<Selection, OrdSet<AgentName>>,
    labels: Pool<Labels>,
    lists: Pool<[ServerName]>,
    /// How many agents have each label, by a hash of it: a label can be an agent's own, and a copy would cost more.
    label_counts: imbl::HashMap<u64, usize>,
    /// The sums of a hash of each agent, so that equal fleets have equal sums however they came about.
    layout_sum: u64,
    label_sum: u64,
    slowdown: Slowdown,
}

/// Agents that are alike in all that is counted. A fleet of any size has few cohorts.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Cohort {
    pub group_id: Option<Uuid>,
    /// The first two servers of the failover list.
    pub primary: Option<ServerName>,
    pub fallback: Option<ServerName>,
    pub version: String,
    /// `None` if the link has ended.
    pub link: Option<CohortLink>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CohortLink {
    pub server: ServerName,
    pub unreachable: Vec<(ServerName, Endpoint)>,
}

/// A set of agents that can be listed without looking at the others.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selection {
    /// The link to this server has no recorded end.
    LinkedTo(ServerName),
    /// The link has ended, or there has been none.
    Unlinked,
    /// The link began in a failover from this generation of a server.
    Fled(ServerName, i64),
    /// A clone has dialled at some time.
    Cloned,
    Ephemeral,
    /// The name has capitals, and reads like this without them.
    Capitalized(String),
}

impl Deref for Fleet {
    type Target = OrdMap<AgentName, Arc<AgentRow>>;

    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}

impl Fleet {
    /// Each cohort, and how many agents it has.
    pub fn cohorts(&self) -> impl Iterator<Item = (&Cohort, usize)> {
        self.cohorts.iter().map(|(cohort, agents)| (cohort, *agents))
    }

    /// In order of name.
    pub fn select(&self, selection: &Selection) -> impl Iterator<Item = &AgentRow> + use<'_> {
        let names = self.selections.get(selection).into_iter().flatten();
        names.filter_map(|name| self.rows.get(name)).map(|row| &**row)
    }

    pub fn count(&self, selection: &Selection) -> usize {
        self.selections.get(selection).map_or(0, OrdSet::len)
    }

    pub fn count_in_group(&self, id: Uuid) -> usize {
        self.cohorts().filter(|(it, _)| it.group_id == Some(id)).map(|(_, agents)| agents).sum()
    }

    pub fn count_with_label(&self, key: &str, value: &str) -> usize {
        self.label_counts.get(&hash((key, value))).copied().unwrap_or_default()
    }

    /// The agent that has this name in any letter case. An older cloud can have several, and the exact one
    /// then counts.
    pub fn holder_of(&self, name: &AgentName) -> Option<&AgentRow> {
        let lowered = name.as_str().to_ascii_lowercase();
        let found = self.rows.get(name).or_else(|| self.rows.get(lowered.as_str()));
        found.map(|row| &**row).or_else(|| self.select(&Selection::Capitalized(lowered)).next())
    }

    /// A digest of every agent's name, group and failover list.
    pub fn layout_digest(&self) -> u64 {
        self.layout_sum
    }

    /// A digest of every agent's name and labels, and of whether a rule or a pin holds it.
    pub fn label_digest(&self) -> u64 {
        self.label_sum
    }

    /// How much the beats on links are slowed. Near a step it depends on the sizes that this process has seen,
    /// so two servers can differ by one step. That is safe, since each tells its own links.
    pub fn slowdown(&self) -> Slowdown {
        self.slowdown
    }

    pub(super) fn put(&mut self, mut row: AgentRow) {
        let before = self.rows.get(&row.name).cloned();
        self.share(before.as_deref(), Some(&mut row));
        self.reindex(&row.name, before.as_deref(), Some(&row));
        self.rows.insert(row.name.clone(), Arc::new(row));
        self.slowdown = beats::slowdown(self.slowdown, self.rows.len());
    }

    pub(super) fn remove(&mut self, name: &AgentName) {
        let before = self.rows.remove(name);
        self.share(before.as_deref(), None);
        self.reindex(name, before.as_deref(), None);
        self.slowdown = beats::slowdown(self.slowdown, self.rows.len());
    }

    /// Equal labels and lists are kept once. That saves memory, and a pass over the fleet finds them in the
    /// processor's cache.
    fn share(&mut self, before: Option<&AgentRow>, mut after: Option<&mut AgentRow>) {
        let list = after.as_mut().map(|row| &mut row.failover_list);
        self.lists.exchange(before.map(|row| &row.failover_list), list);
        let before = before.map_or([None; 4], |row| {
            [&row.labels, &row.host_labels, &row.token_labels, &row.operator_labels].map(Some)
        });
        let after = after.map_or_else(Default::default, |row| {
            let AgentRow { labels, host_labels, token_labels, operator_labels, .. } = row;
            [labels, host_labels, token_labels, operator_labels].map(Some)
        });
        for (before, after) in before.into_iter().zip(after) {
            self.labels.exchange(before, after);
        }
    }

    fn reindex(&mut self, name: &AgentName, before: Option<&AgentRow>, after: Option<&AgentRow>) {
        let [(layout_was, labels_was), (layout, labels)] =
            [before, after].map(|it| it.map_or((0, 0), hashes));
        self.layout_sum = self.layout_sum.wrapping_sub(layout_was).wrapping_add(layout);
        self.label_sum = self.label_sum.wrapping_sub(labels_was).wrapping_add(labels);

        recount(&mut self.cohorts, before.map(cohort), after.map(cohort));
        if labels != labels_was {
            recount(&mut self.label_counts, label_hashes(before), label_hashes(after));
        }

        let [was_in, is_in] = [before, after].map(|it| it.map(selections).unwrap_or_default());
        for left in was_in.iter().filter(|it| !is_in.contains(it)) {
            match self.selections.get_mut(left) {
                Some(names) if names.len() > 1 => drop(names.remove(name)),
                _ => drop(self.selections.remove(left)),
            }
        }
        for joined in is_in.into_iter().filter(|it| !was_in.contains(it)) {
            self.selections.entry(joined).or_default().insert(name.clone());
        }
    }
}

fn hashes(row: &AgentRow) -> (u64, u64) {
    let AgentRow { name, group_id, failover_list, labels, operator_labels, membership, .. } = row;
    (hash((name, group_id, failover_list)), hash((name, labels, operator_labels, membership)))
}

fn label_hashes(row: Option<&AgentRow>) -> impl Iterator<Item = u64> {
    let labels = row.into_iter().flat_map(|row| row.labels.iter());
    labels.map(|(key, value)| hash((key.as_str(), value.as_str())))
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// Takes an agent out of the counts that it has `left`, and into those that it has `joined`.
fn recount<K: Hash + Eq + Clone>(
    counts: &mut imbl::HashMap<K, usize>,
    left: impl IntoIterator<Item = K>,
    joined: impl IntoIterator<Item = K>,
) {
    for key in joined {
        *counts.entry(key).or_default() += 1;
    }
    for key in left {
        match counts.get_mut(&key) {
            Some(agents) if *agents > 1 => *agents -= 1,
            _ => drop(counts.remove(&key)),
        }
    }
}

fn cohort(row: &AgentRow) -> Cohort {
    let link = row.link.as_ref().filter(|link| link.end.is_none()).map(|link| CohortLink {
        server: link.server.clone(),
        unreachable: link
            .unreachable
            .iter()
            .map(|it| (it.server.clone(), it.endpoint.clone()))
            .collect(),
    });
    let [primary, fallback] = [0, 1].map(|place| row.failover_list.get(place).cloned());
    Cohort { group_id: row.group_id, primary, fallback, version: row.version.clone(), link }
}

fn selections(row: &AgentRow) -> Vec<Selection> {
    let (name, link) = (row.name.as_str(), row.link.as_ref());
    let open = link.filter(|link| link.end.is_none());
    let has_capitals = name.bytes().any(|byte| byte.is_ascii_uppercase());
    let all = [
        Some(open.map_or(Selection::Unlinked, |link| Selection::LinkedTo(link.server.clone()))),
        link.and_then(|link| link.fled.clone())
            .map(|(server, generation)| Selection::Fled(server, generation)),
        row.clash.as_ref().map(|_| Selection::Cloned),
        row.ephemeral_ms.map(|_| Selection::Ephemeral),
        has_capitals.then(|| Selection::Capitalized(name.to_ascii_lowercase())),
    ];
    all.into_iter().flatten().collect()
}
