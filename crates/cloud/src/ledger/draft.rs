//! A change in the making: the view as it will be, and the rows and events that get it there.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use roost_model::{
    AgentName, Change, CheckName, EventKind, FeedChange, GroupName, Outcome, PeerName, Problem,
    SecretName, ServerName, SubjectKind, Time,
};
use roost_store::{
    AgentRow, AlertRow, AuthoredRow, CommandRow, CredentialRow, DrillRow, EventDraft, GroupRow,
    HeartbeatRow, History, Incarnation, ModeChangeRow, MonitorChangeRow, MonitorRow, PeerRow,
    RebalanceRow, Removal, RevokedAgentRow, Rows, SecretRow, ServerRow, SettingRow, TermRow,
    Transaction, WriterRow,
};
use tokio::sync::MutexGuard;
use uuid::Uuid;

use super::{Ledger, Object, View};
use crate::membership::Witness;

/// Decisions are plain synchronous code over [`Draft::view`], which under the lock is the truth.
#[derive(Debug)]
pub struct Draft<'a> {
    pub view: View,
    pub now: Time,
    pub actor: String,
    pub witness: Witness,
    pub history: History,
    base: Arc<View>,
    written: Written,
    /// Noted since the last event, and part of the next.
    changes: Vec<Change>,
    ledger: &'a Ledger,
    /// A sketch has none, and so can never be committed.
    lock: Option<Lock<'a>>,
}

/// The sole right to change the cloud.
#[derive(Debug)]
pub(super) struct Lock<'a> {
    pub transaction: Transaction,
    pub _turn: MutexGuard<'a, ()>,
}

/// The last write of each row.
#[derive(Debug, Default)]
struct Written {
    any: bool,
    groups: BTreeMap<Uuid, GroupRow>,
    servers: BTreeMap<ServerName, ServerRow>,
    terms: BTreeMap<i64, TermRow>,
    rebalance: Option<Arc<RebalanceRow>>,
    drill: Option<Arc<DrillRow>>,
    agents: BTreeMap<AgentName, Arc<AgentRow>>,
    revoked_agents: Vec<RevokedAgentRow>,
    credentials: BTreeMap<roost_store::SecretHash, CredentialRow>,
    authored: BTreeMap<Uuid, AuthoredRow>,
    peers: BTreeMap<PeerName, PeerRow>,
    monitors: BTreeMap<Uuid, MonitorRow>,
    commands: Vec<CommandRow>,
    alerts: BTreeMap<Uuid, AlertRow>,
    settings: BTreeMap<String, SettingRow>,
    secrets: BTreeMap<SecretName, SecretRow>,
}

/// What a noted change is about.
#[derive(Debug, Clone, Copy)]
pub enum Subject<'a> {
    Server(&'a ServerName),
    Agent(&'a AgentName),
    Group(&'a GroupName),
    Check(&'a CheckName),
    Cloud,
}

impl<'a> Draft<'a> {
    pub(super) fn new(
        ledger: &'a Ledger,
        lock: Option<Lock<'a>>,
        base: Arc<View>,
        actor: &str,
    ) -> Self {
        let mut view = View::clone(&base);
        view.cloud.revision += 1;
        Self {
            view,
            now: ledger.now(),
            actor: actor.to_owned(),
            witness: Witness::default(),
            history: History::default(),
            base,
            written: Written::default(),
            changes: Vec::new(),
            ledger,
            lock,
        }
    }

    /// The view as it was before this change.
    pub fn base(&self) -> &View {
        &self.base
    }

    /// The revision that this change will have, for a row that is being written.
    pub fn stamp(&mut self) -> i64 {
        self.written.any = true;
        self.view.cloud.revision
    }

    pub fn put_group(&mut self, mut row: GroupRow) {
        row.rev = self.stamp();
        self.written.groups.insert(row.id, row.clone());
        self.view.put_group(row);
    }

    /// Writes a server. If that changes its mode, it is noted as having done so now.
    pub fn put_server(&mut self, row: ServerRow) {
        self.put_server_as_of(row, self.now);
    }

    pub fn put_server_as_of(&mut self, mut row: ServerRow, at: Time) {
        row.rev = self.stamp();
        let before = self.view.servers.get(&row.name).map(ServerRow::mode);
        if before != Some(row.mode()) {
            row.since = at;
            self.note(Subject::Server(&row.name), "mode", before, Some(row.mode()));
            let (server, rev, mode) = (row.name.clone(), row.rev, row.mode());
            self.history.mode_changes.retain(|change| change.server != server);
            self.history.mode_changes.push(ModeChangeRow { server, rev, at, mode });
        }
        self.written.servers.insert(row.name.clone(), row.clone());
        self.view.put_server(row);
    }

    pub fn put_term(&mut self, mut row: TermRow) {
        row.rev = self.stamp();
        self.written.terms.insert(row.epoch, row.clone());
        self.view.term = Some(row);
    }

    pub fn put_rebalance(&mut self, row: RebalanceRow) {
        let row = Arc::new(RebalanceRow { rev: self.stamp(), ..row });
        self.written.rebalance = Some(Arc::clone(&row));
        self.view.put_rebalance(row);
    }

    pub fn put_drill(&mut self, row: DrillRow) {
        let row = Arc::new(DrillRow { rev: self.stamp(), ..row });
        self.written.drill = Some(Arc::clone(&row));
        self.view.put_drill(row);
    }

    pub fn put_agent(&mut self, mut row: AgentRow) {
        row.rev = self.stamp();
        self.written.agents.insert(row.name.clone(), self.view.put_agent(row));
    }

    pub fn revoke_agent(&mut self, agent: &AgentRow) {
        let row = RevokedAgentRow {
            secret_hash: agent.secret_hash,
            name: agent.name.clone(),
            removal: self.removal(),
            rev: self.stamp(),
        };
        self.written.agents.remove(&agent.name);
        self.written.revoked_agents.push(row.clone());
        self.view.put_revoked_agent(row);
    }

    pub fn put_credential(&mut self, mut row: CredentialRow) {
        row.rev = self.stamp();
        self.written.credentials.insert(row.secret_hash, row.clone());
        self.view.put_credential(row);
    }

    /// Writes a monitor, and adds a new epoch or status to its history.
    pub fn put_monitor(&mut self, mut row: MonitorRow, as_of: Time) {
        row.rev = self.stamp();
        let before = self.view.monitors.get(&row.check_id);
        row.since = before
            .filter(|before| before.status == row.status)
            .map_or(as_of, |before| before.since);
        if before.is_none_or(|before| (before.epoch, before.status) != (row.epoch, row.status)) {
            self.history.monitor_changes.push(MonitorChangeRow {
                check_id: row.check_id,
                rev: row.rev,
                at: as_of,
                owner: row.owner.clone(),
                previous_owner: before.and_then(|before| before.owner.clone()),
                epoch: row.epoch,
                status: row.status,
                output: row.output.clone(),
            });
        }
        self.written.monitors.insert(row.check_id, row.clone());
        self.view.put_monitor(row);
    }

    pub fn put_alert(&mut self, mut row: AlertRow) {
        row.rev = self.stamp();
        self.written.alerts.insert(row.id, row.clone());
        self.view.put_alert(row);
    }

    pub fn put_setting(&mut self, mut row: SettingRow) {
        row.rev = self.stamp();
        self.written.settings.insert(row.name.clone(), row.clone());
        self.view.put_setting(row);
    }

    pub fn put_secret(&mut self, mut row: SecretRow) {
        row.rev = self.stamp();
        self.written.secrets.insert(row.name.clone(), row.clone());
        self.view.put_secret(row);
    }

    pub fn put_command(&mut self, mut row: CommandRow) {
        row.rev = self.stamp();
        self.written.commands.push(row.clone());
        self.view.put_command(row);
    }

    pub fn put_peer(&mut self, mut row: PeerRow) {
        row.rev = self.stamp();
        self.written.peers.insert(row.name.clone(), row.clone());
        self.view.put_peer(row);
    }

    /// Stores objects as they are given. [`Draft::author`] is the way to change one.
    pub fn put_replicas(&mut self, changes: Vec<FeedChange>) {
        let writer = self.view.writer;
        let mut rows = Vec::new();
        for FeedChange { id, kind, replica } in changes {
            let row = AuthoredRow { id, kind, replica, writer, rev: self.stamp() };
            Arc::make_mut(&mut self.view.writers).insert(writer, row.rev);
            self.written.authored.insert(id, row.clone());
            rows.push(row);
        }
        let checks = Arc::clone(&self.view.checks);
        self.view.put_authored(rows);
        if !Arc::ptr_eq(&checks, &self.view.checks) {
            self.carry_alerts_over(&checks);
        }
    }

    /// For the few rows that the view does not hold.
    pub fn transaction(&mut self) -> roost_store::Result<&mut Transaction> {
        let lock = self.lock.as_mut().ok_or(roost_store::Error::Unfit("a preview cannot write"))?;
        Ok(&mut lock.transaction)
    }

    /// Deletes a heartbeat and returns it. Its owner cannot beat again until this change has ended.
    pub async fn take_heartbeat(
        &mut self,
        of: Incarnation,
    ) -> roost_store::Result<Option<HeartbeatRow>> {
        let Some(lock) = &mut self.lock else { return Ok(None) };
        lock.transaction.take_heartbeat(of).await
    }

    pub fn removal(&self) -> Removal {
        Removal { by: self.actor.clone(), at: self.now }
    }

    /// Notes what became of one field, for the next event.
    pub fn note<T: Display>(
        &mut self,
        subject: Subject,
        field: &str,
        before: Option<T>,
        after: Option<T>,
    ) {
        let (subject_kind, subject) = match subject {
            Subject::Server(name) => (SubjectKind::Server, name.as_str()),
            Subject::Agent(name) => (SubjectKind::Agent, name.as_str()),
            Subject::Group(name) => (SubjectKind::Group, name.as_str()),
            Subject::Check(name) => (SubjectKind::Check, name.as_str()),
            Subject::Cloud => (SubjectKind::Cloud, "cloud"),
        };
        let [before, after] = [before, after].map(|value| value.map(|value| value.to_string()));
        self.changes.push(Change {
            subject_kind,
            subject: subject.to_owned(),
            field: field.to_owned(),
            before,
            after,
        });
    }

    /// Records an event, made of the changes noted since the last one.
    pub fn event(&mut self, kind: EventKind, summary: String) -> &mut EventDraft {
        self.stamp();
        self.view.cloud.last_event += 1;
        let changes = std::mem::take(&mut self.changes);
        let is_move = |change: &&Change| change.field == "primary" && change.before.is_some();
        self.history.events.push_mut(EventDraft {
            id: self.view.cloud.last_event,
            at: self.now,
            kind,
            actor: self.actor.clone(),
            summary,
            reason: None,
            moved: changes.iter().filter(is_move).count(),
            changes,
            failover: None,
        })
    }

    /// Records an event, and says what it did.
    pub fn outcome(&mut self, kind: EventKind, summary: String) -> Outcome {
        let event = self.event(kind, summary);
        let summary = match event.moved {
            0 => event.summary.clone(),
            moved => format!(
                "{} {} got a new primary.",
                event.summary,
                roost_model::words::count(moved, "agent")
            ),
        };
        Outcome { summary, event: Some(event.id), moved: event.moved, undo: None }
    }

    /// The same for a change to an object, which leaves no event if the object is private.
    pub fn outcome_for(&mut self, object: &Object, kind: EventKind, summary: String) -> Outcome {
        match object.is_private() {
            true => Outcome { summary, event: None, moved: 0, undo: None },
            false => self.outcome(kind, summary),
        }
    }

    /// Lets `decide` make the change, and commits it unless it refuses or writes nothing.
    pub async fn conclude<T>(
        mut self,
        decide: impl FnOnce(&mut Self) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let decided = decide(&mut self);
        let Some(Lock { transaction, _turn }) = self.lock.take() else { return decided };
        if decided.is_err() || !self.written.any {
            transaction.abandon().await?;
            return decided;
        }
        if !self.written.servers.is_empty() {
            self.settle_lease();
        }
        if !self.written.servers.is_empty() || self.view.checks_rev != self.base.checks_rev {
            self.settle_monitors();
        }

        let written = self.written;
        let rows = Rows {
            groups: written.groups.into_values().collect(),
            servers: written.servers.into_values().collect(),
            terms: written.terms.into_values().collect(),
            rebalances: written.rebalance.into_iter().collect(),
            drills: written.drill.into_iter().collect(),
            agents: written.agents.into_values().collect(),
            revoked_agents: written.revoked_agents,
            credentials: written.credentials.into_values().collect(),
            writers: Vec::from_iter(
                written
                    .authored
                    .values()
                    .next()
                    .map(|row| WriterRow { id: row.writer, rev: row.rev }),
            ),
            authored: written.authored.into_values().collect(),
            peers: written.peers.into_values().collect(),
            monitors: written.monitors.into_values().collect(),
            commands: written.commands,
            alerts: written.alerts.into_values().collect(),
            settings: written.settings.into_values().collect(),
            secrets: written.secrets.into_values().collect(),
        };
        transaction.commit(self.view.cloud, &rows, &self.history).await?;
        self.ledger.publish(&self.base, Arc::new(self.view));
        for event in &self.history.events {
            tracing::info!(by = %event.actor, "{}", event.summary);
        }
        decided
    }
}
