//! The revision counter: how a change commits, and how every server follows it.
//!
//! One message takes the lock and reads what was missed, and one more writes and commits.
//!
//! With the pool's test of a connection, a change therefore takes three round trips. Following the log takes two.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::BoxFuture;
use roost_state::rows::*;
use roost_state::{Change, Commit, Delta, State};
use tokio::time::timeout;

use crate::connection::Connection;
use crate::diffs::Position;
use crate::news::News;
use crate::script::{Answer, Script};
use crate::sql::{BATCH, Record, select, sql};
use crate::{Result, Store, authority, change_log, diffs, events, migrate};

/// A connection that has not read the counter by now may have had its packets dropped, so another is tried.
const PROMPT: Duration = Duration::from_millis(800);

// These futures are boxed. Otherwise each caller's future would hold their kilobytes, even that of an agent which
// only waits for its welcome, and each caller's crate would compile their code again.
impl Store {
    /// What has changed since `known`, or everything if that is `None`. `None` if nothing has.
    pub fn changes_since(&self, known: Option<CloudRow>) -> BoxFuture<'_, Result<Option<Delta>>> {
        Box::pin(self.read_changes(known))
    }

    /// Begins a change. No other can begin until it ends, so a state plus this delta is the truth.
    pub fn begin(&self, known: Option<CloudRow>) -> BoxFuture<'_, Result<(Transaction, Delta)>> {
        Box::pin(self.lock_counter(known))
    }

    async fn read_changes(&self, known: Option<CloudRow>) -> Result<Option<Delta>> {
        let asked = self.now();
        let read_counter = async || {
            let mut connection = self.connection().await?;
            let questions =
                [select::<CloudRow>(), change_log::logged_after(known.map(|it| it.revision))];
            let answers = Script::on(&mut connection).ask(questions).await;
            answers.map(|answers| (connection, answers))
        };
        let (mut connection, [cloud, logged]) = match timeout(PROMPT, read_counter()).await {
            Ok(answer) => answer?,
            Err(_) => read_counter().await?,
        };
        let (connection, cloud) = (&mut connection, cloud.one::<CloudRow>()?);
        self.sightings.note(cloud.revision, asked);
        if Some(cloud) == known {
            return Ok(None);
        }
        if let Some(delta) = from_log(&logged, cloud, known)? {
            return Ok(Some(delta));
        }
        self.backend.begin_snapshot(connection).await?;
        let cloud = select::<CloudRow>().one(connection).await?;
        let delta = from_tables(connection, cloud, known).await?;
        connection.commit().await?;
        Ok(Some(delta))
    }

    async fn lock_counter(&self, known: Option<CloudRow>) -> Result<(Transaction, Delta)> {
        let mut connection = self.connection().await?;
        // Each statement sees all that was committed before it began, so those after the lock miss nothing.
        let questions = [
            sql("UPDATE cloud SET revision = revision RETURNING id, revision, last_event"),
            sql("SELECT key_id FROM secret_key"),
            change_log::logged_after(known.map(|it| it.revision)),
            Position::of_last_diff(),
        ];
        let script = self.backend.write_script(&mut connection).await?;
        let [cloud, key, logged, last_diff] = script.ask(questions).await?;
        let (cloud, last_diff) = (cloud.one::<CloudRow>()?, Position::read(&last_diff)?);
        // The key may have changed while this server was starting, or was taken for dead. Without the new one it
        // must not join or return, since it could become a master that cannot read where notifications go.
        if let (Some(id),) = key.one::<(Option<String>,)>()? {
            self.keys.demand(&id)?;
        }
        let delta = match from_log(&logged, cloud, known)? {
            Some(delta) => delta,
            None => from_tables(&mut connection, cloud, known).await?,
        };
        Ok((Transaction { connection, store: self.clone(), last_diff }, delta))
    }
}

/// The revision that a reader has, if the database can build on it. A restored backup or a promoted replica
/// can be behind what a server has seen.
fn seen(cloud: CloudRow, known: Option<CloudRow>) -> Option<i64> {
    known.filter(|it| it.id == cloud.id && it.revision <= cloud.revision).map(|it| it.revision)
}

fn from_log(logged: &Answer, cloud: CloudRow, known: Option<CloudRow>) -> Result<Option<Delta>> {
    let commits = match seen(cloud, known) {
        None => None,
        Some(seen) => change_log::changes_between(logged, seen, cloud.revision)?,
    };
    Ok(commits.map(|commits| Delta { cloud, whole: false, commits }))
}

/// The tables are the truth, and also have what a server of an earlier release has committed.
async fn from_tables(
    connection: &mut Connection,
    cloud: CloudRow,
    known: Option<CloudRow>,
) -> Result<Delta> {
    let seen = seen(cloud, known);
    let changes = News::after(connection, seen.unwrap_or(0)).await?.changes().await?;
    Ok(Delta { cloud, whole: seen.is_none(), commits: vec![(cloud.revision, changes)] })
}

/// A change in the making. Dropping it rolls it back.
#[derive(Debug)]
pub struct Transaction {
    pub(crate) connection: Connection,
    store: Store,
    last_diff: Option<Position>,
}

impl Transaction {
    /// Deletes a heartbeat and returns it. Its owner cannot beat again until this change has ended.
    pub async fn take_heartbeat(&mut self, of: Incarnation) -> Result<Option<HeartbeatRow>> {
        let statement = sql("DELETE FROM heartbeats WHERE incarnation = ")
            .bind(&of)
            .push(" RETURNING ")
            .separated(HeartbeatRow::COLUMNS, ", ", |sql, column| sql.push(column));
        let [taken] = Script::on(&mut self.connection).ask([statement]).await?;
        taken.first()
    }

    pub fn commit(self, commit: &Commit) -> BoxFuture<'_, Result<()>> {
        self.commit_all(std::slice::from_ref(commit))
    }

    /// Stores all these commits or none. Each builds on the one before it.
    pub fn commit_all(self, commits: &[Commit]) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.write(commits))
    }

    async fn write(self, commits: &[Commit]) -> Result<()> {
        let Self { mut connection, store, mut last_diff } = self;
        let mut script = Script::on(&mut connection);
        for commit in commits {
            write_changes(&mut script, commit);
            write_history(&mut script, commit);
            change_log::log(&mut script, commit);
            last_diff = Some(diffs::log(&mut script, &store.sightings, last_diff, commit)?);
        }
        if let Some(last) = commits.last() {
            script.put::<CloudRow>(&[last.after.cloud]);
        }
        script.commit().await
    }

    /// Changes nothing, and gives replay a diff for the commits up to `state` that left none.
    pub async fn log_untimed(self, state: &State) -> Result<()> {
        let Self { mut connection, store, last_diff } = self;
        let mut script = Script::on(&mut connection);
        diffs::catch_up(&mut script, &store.sightings, last_diff, state, store.now())?;
        script.commit().await
    }

    /// Rolls back, and keeps the connection for the pool.
    pub async fn abandon(mut self) -> Result<()> {
        self.connection.roll_back().await
    }
}

fn write_changes(script: &mut Script, Commit { after, changes, .. }: &Commit) {
    // Writes the last form of each row that a kind of change has touched.
    macro_rules! put_last {
        ($($variant:ident($row:ident by $key:ident)),+ $(,)?) => {$(
            let rows = changes.iter().filter_map(|change| match change {
                Change::$variant(row) => Some((&row.$key, &**row)),
                _ => None,
            });
            script.put::<$row>(&last_of_each(rows));
        )+};
    }
    put_last! {
        Group(GroupRow by id), Server(ServerRow by name), Term(TermRow by epoch),
        Planning(PlanningRow by id), Rebalance(RebalanceRow by id), Drill(DrillRow by id),
        AgentRemoved(RevokedAgentRow by secret_hash), Credential(CredentialRow by secret_hash),
        Writer(WriterRow by id), Peer(PeerRow by name), Monitor(MonitorRow by check_id),
        Command(CommandRow by id), Alert(AlertRow by id), Setting(SettingRow by name),
        Secret(SecretRow by name), Incident(IncidentRow by id), Rollout(RolloutRow by id),
        LabelSearches(LabelSearchesRow by id), Authorities(AuthoritiesRow by id),
    }
    let (mut removed, mut agents, mut objects) = (Vec::new(), Vec::new(), Vec::new());
    for change in changes {
        match change {
            Change::AgentRemoved(row) => removed.push(row.name.clone()),
            Change::WholeAgent(row) => agents.extend(after.agents.get(&row.name)),
            Change::Agent(name, _) => agents.extend(after.agents.get(name)),
            Change::Objects(rows) => objects.extend(rows.iter().map(|row| (row.id, row))),
            Change::Authorities(row) => {
                script.push(authority::delete_other_keys(row));
                script.push(migrate::bar_earlier_releases());
            }
            // The purge deletes those rows, a batch at a time.
            Change::RemovalsForgotten(_) => {}
            // `put_last!` has written these. A new kind fails to compile here, and so is not left unstored.
            Change::Group(_)
            | Change::Server(_)
            | Change::Term(_)
            | Change::Planning(_)
            | Change::Rebalance(_)
            | Change::Drill(_)
            | Change::Rollout(_)
            | Change::LabelSearches(_)
            | Change::Credential(_)
            | Change::Writer(_)
            | Change::Peer(_)
            | Change::Monitor(_)
            | Change::Command(_)
            | Change::Alert(_)
            | Change::Incident(_)
            | Change::Setting(_)
            | Change::Secret(_) => {}
        }
    }
    for names in removed.chunks(BATCH) {
        script.push(sql("DELETE FROM agents WHERE name IN (").bind_each(names.to_vec()).push(")"));
    }
    script.put::<AgentRow>(&last_of_each(agents.into_iter().map(|row| (&row.name, &**row))));
    script.put::<AuthoredRow>(&last_of_each(objects));
}

fn write_history(script: &mut Script, Commit { history, origin, .. }: &Commit) {
    events::insert(script, &history.events, origin.as_deref());
    script.put::<MoveRow>(&history.moves);
    script.put::<ModeChangeRow>(&history.mode_changes);
    script.put::<FormerAgentRow>(&history.former_agents);
    script.put::<SeverityChangeRow>(&history.severity_changes);
    script.put::<FailoverRow>(&history.failovers);
    script.put::<NotificationRow>(&history.notifications);
    script.put::<ReceiverRow>(&history.receivers);
    script.put::<MonitorChangeRow>(&history.monitor_changes);
}

fn last_of_each<K: Ord, R>(rows: impl IntoIterator<Item = (K, R)>) -> Vec<R> {
    let mut last = BTreeMap::new();
    last.extend(rows);
    last.into_values().collect()
}
