//! Applies changes to a state.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use imbl::OrdMap;
use roost_model::SiteName;
use uuid::Uuid;

use super::State;
use super::census::{census_of, note_agent, note_group, note_servers};
use super::checks::StoredCheck;
use super::objects::{NAME, Object};
use crate::change::{AgentChange, Change, Delta};
use crate::rows::{
    AgentRow, Authored, AuthoredRow, CheckFields, GroupRow, Link, PeerRow, PlanningRow,
    RevokedAgentRow, ServerRow, SettingRow, TermRow,
};

impl State {
    /// The state that a delta leads to.
    pub fn after(self: &Arc<Self>, Delta { cloud, whole, commits }: Delta) -> Arc<Self> {
        if !whole && cloud == self.cloud {
            return Arc::clone(self);
        }
        let mut state = match whole {
            true => Self { writer: Uuid::new_v4(), ..Self::default() },
            false => Self::clone(self),
        };
        for (revision, changes) in commits {
            state.cloud.revision = revision;
            changes.iter().for_each(|change| state.apply(change));
        }
        state.cloud = cloud;
        state.finish()
    }

    /// Makes a snapshot of a state that has had all its changes.
    pub(crate) fn finish(mut self) -> Arc<Self> {
        self.census = Some(census_of(&self));
        Arc::new(self)
    }

    pub(crate) fn apply(&mut self, change: &Change) {
        self.forget_outdated(change);
        match change {
            Change::Group(row) => {
                note_group(self, row);
                self.checks_rev = self.checks_rev.max(row.rev);
                self.group_rules = Arc::default();
                match row.deleted {
                    true => self.groups.remove(&row.id),
                    false => self.groups.insert(row.id, GroupRow::clone(row)),
                };
            }
            Change::Server(row) => {
                let (into, out_of) = match row.removed {
                    Some(_) => (&mut self.removed_servers, &mut self.servers),
                    None => (&mut self.servers, &mut self.removed_servers),
                };
                out_of.remove(&row.name);
                into.insert(row.name.clone(), ServerRow::clone(row));
                note_servers(self);
            }
            Change::Term(row) => self.term = Some(TermRow::clone(row)),
            Change::WholeAgent(row) => {
                let mut row = AgentRow::clone(row);
                row.merge_labels();
                self.put_agent(row);
            }
            Change::Agent(name, change) => {
                let Some(mut row) = self.agents.get(name).map(|row| AgentRow::clone(row)) else {
                    return;
                };
                change.apply_to(&mut row);
                self.put_agent(AgentRow { rev: self.cloud.revision, ..row });
            }
            Change::AgentRemoved(row) => self.remove_agent(row),
            Change::RemovalsForgotten(before) => {
                let kept = self.revoked_agents.iter().filter(|(_, row)| row.removal.at >= *before);
                self.revoked_agents = kept.map(|(hash, row)| (*hash, row.clone())).collect();
            }
            Change::Monitor(row) => put_if(true, &mut self.monitors, row.check_id, row),
            Change::Alert(row) => {
                let is_unfinished = row.resolved_at.is_none() || !row.notified.is_empty();
                put_if(is_unfinished, &mut self.alerts, row.id, row);
            }
            Change::Incident(row) => {
                let is_unfinished = row.resolved_at.is_none() || !row.told.is_empty();
                put_if(is_unfinished, &mut self.incidents, row.id, row);
            }
            Change::Authorities(row) => self.authorities = Some(Arc::from(row.clone())),
            Change::LabelSearches(row) => self.label_searches = Arc::clone(row),
            Change::Planning(row) => self.planning = PlanningRow::clone(row),
            Change::Rebalance(row) => {
                self.rebalance = (!row.agents.is_empty()).then(|| Arc::clone(row))
            }
            Change::Drill(row) => self.drill = row.ended_at.is_none().then(|| Arc::clone(row)),
            Change::Rollout(row) => {
                self.rollout = row.ended_at.is_none().then(|| row.clone().into())
            }
            Change::Command(row) => {
                self.commands.retain(|command| command.expires_at > row.at);
                self.commands.push(Arc::clone(row));
            }
            Change::Credential(row) => {
                put_if(!row.revoked, &mut self.credentials, row.secret_hash, row)
            }
            Change::Objects(rows) => self.put_authored(rows),
            Change::Writer(row) => put_if(true, &mut self.writers, row.id, &row.rev),
            Change::Peer(row) => {
                let peers = Arc::make_mut(&mut self.peers);
                match row.way {
                    Some(_) => peers.insert(row.name.clone(), PeerRow::clone(row)),
                    None => peers.remove(&row.name),
                };
            }
            Change::Setting(row) => {
                Arc::make_mut(&mut self.settings).insert(row.name.clone(), SettingRow::clone(row));
            }
            Change::Secret(row) => {
                self.checks_rev = self.checks_rev.max(row.rev);
                put_if(row.value.is_some(), &mut self.secrets, row.name.clone(), row);
            }
        }
    }

    /// Drops what was worked out from the whole fleet, if the change that is about to be applied bears on it.
    fn forget_outdated(&mut self, change: &Change) {
        let (resilience, idle_checks) = match change {
            Change::Group(_)
            | Change::WholeAgent(_)
            | Change::AgentRemoved(_)
            | Change::Agent(_, AgentChange::Group(..)) => (true, true),
            Change::Server(_) | Change::Agent(_, AgentChange::FailoverList(_)) => (true, false),
            Change::Objects(_)
            | Change::Agent(_, AgentChange::Description { .. } | AgentChange::OperatorLabels(_)) => {
                (false, true)
            }
            Change::Agent(name, AgentChange::Link(new)) => {
                let old = self.agents.get(name).and_then(|agent| agent.link.as_ref());
                let is_alike = |old: &Link| {
                    (&old.server, old.end, old.pinned, &old.unreachable)
                        == (&new.server, new.end, new.pinned, &new.unreachable)
                };
                (!old.is_some_and(is_alike), false)
            }
            _ => (false, false),
        };
        if resilience {
            self.resilience = Arc::default();
        }
        if idle_checks {
            self.idle_checks = Arc::default();
        }
    }

    /// The names of servers in a row become those that the state has, so that each is kept once.
    pub(crate) fn put_agent(&mut self, mut row: AgentRow) {
        let is_known =
            self.agents.get(&row.name).map(|it| &it.failover_list) == Some(&row.failover_list);
        let listed =
            (!is_known).then(|| Arc::make_mut(&mut row.failover_list)).into_iter().flatten();
        let linked =
            row.link.iter_mut().flat_map(|link| link.reached.iter_mut().chain([&mut link.server]));
        for name in listed.chain(linked) {
            if let Some(server) = self.servers.get(name) {
                *name = server.name.clone();
            }
        }
        note_agent(self, &row.name, Some(&row));
        self.agents.put(row);
    }

    fn remove_agent(&mut self, row: &RevokedAgentRow) {
        if self.enrolled(&row.name, row.secret_hash).is_some() {
            note_agent(self, &row.name, None);
            self.agents.remove(&row.name);
        }
        if row.expiry.is_none() {
            self.revoked_agents.insert(row.secret_hash, row.clone());
        }
        self.vanished_agents.note(row);
    }

    fn put_authored(&mut self, rows: &[AuthoredRow]) {
        let mut changed: Vec<_> = rows.iter().map(|row| row.id).collect();
        let objects = rows.iter().map(|row| (row.id, Arc::new(Object::new(row.clone()))));
        self.authored.extend(objects);
        for (id, name) in self.new_names() {
            if let Some(object) = self.authored.get_mut(&id) {
                Arc::make_mut(object).values[NAME] = name.into();
                changed.push(id);
            }
        }

        let changed = changed.iter().filter_map(|id| self.authored.get(id));
        for object in changed.filter(|object| object.row.kind == CheckFields::KIND) {
            self.checks_rev = self.cloud.revision;
            let checks = Arc::make_mut(&mut self.checks);
            match StoredCheck::read(object) {
                Some(check) => checks.insert(object.row.id, check),
                None => checks.remove(&object.row.id),
            };
        }
    }

    /// The objects that are now known by another name. It follows from the replicas alone, so every site
    /// comes to the same names without a write: the lowest id keeps the plain one. Only what never leaves
    /// this site goes before that.
    fn new_names(&self) -> Vec<(Uuid, String)> {
        let mut claims = BTreeMap::<_, Vec<&Object>>::new();
        for object in self.authored.values() {
            if let Some(claim) = object.traits.as_ref().and_then(|traits| traits.claim.as_ref()) {
                claims.entry((&object.row.kind, claim)).or_default().push(object);
            }
        }
        let mut names = Vec::new();
        for rivals in claims.values_mut() {
            rivals.sort_by_key(|object| object.travels());
            let mut from_site = HashMap::<String, usize>::new();
            for (place, object) in rivals.iter().enumerate() {
                let Some((given, site)) = object.given_name() else { continue };
                let name = if place == 0 {
                    given.to_owned()
                } else {
                    let site = self.given_site_name(site);
                    match from_site.entry(site.clone()).and_modify(|count| *count += 1).or_insert(1)
                    {
                        1 => format!("{given}@{site}"),
                        count => format!("{given}@{site}.{count}"),
                    }
                };
                names.extend((object.name() != Some(&name)).then_some((object.row.id, name)));
            }
        }
        names
    }

    fn given_site_name(&self, site: Uuid) -> String {
        let named = self.authored.get(&site).filter(|object| object.traits.is_some());
        let given = named.and_then(|object| object.given_name());
        given.map_or_else(|| SiteName::unnamed(site).to_string(), |(name, _)| name.to_owned())
    }
}

/// Keeps a row if it is still wanted, and otherwise forgets it.
fn put_if<K: Ord + Clone, V: Clone>(is_wanted: bool, map: &mut OrdMap<K, V>, key: K, row: &V) {
    match is_wanted {
        true => map.insert(key, row.clone()),
        false => map.remove(&key),
    };
}
