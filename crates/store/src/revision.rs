//! The revision counter: how a change commits, and how every server follows it.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::BoxFuture;
use roost_state::rows::*;
use roost_state::{Change, Commit, Delta, State};
use tokio::time::timeout;

use crate::connection::Connection;
use crate::news::News;
use crate::sql::{BATCH, Record, put, select, sql};
use crate::{Result, Store, authority, change_log, events, frames, migrate};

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
            select::<CloudRow>()
                .one(&mut connection)
                .await
                .map(|cloud: CloudRow| (connection, cloud))
        };
        let (mut connection, cloud) = match timeout(PROMPT, read_counter()).await {
            Ok(answer) => answer?,
            Err(_) => read_counter().await?,
        };
        let connection = &mut connection;
        self.sightings.note(cloud.revision, asked);
        if Some(cloud) == known {
            return Ok(None);
        }
        if let Some(delta) = from_log(connection, cloud, known).await? {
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
        self.backend.begin_write(&mut connection).await?;
        let cloud = sql("UPDATE cloud SET revision = revision RETURNING id, revision, last_event");
        let cloud = cloud.one(&mut connection).await?;
        // The key may have changed while this server was starting, or was taken for dead. Without the new one it
        // must not join or return, since it could become a master that cannot read where notifications go.
        migrate::demand_key(&mut connection, &self.keys).await?;
        let delta = match from_log(&mut connection, cloud, known).await? {
            Some(delta) => delta,
            None => from_tables(&mut connection, cloud, known).await?,
        };
        Ok((Transaction { connection, store: self.clone() }, delta))
    }
}

/// The revision that a reader has, if the database can build on it. A restored backup or a promoted replica
/// can be behind what a server has seen.
fn seen(cloud: CloudRow, known: Option<CloudRow>) -> Option<i64> {
    known.filter(|it| it.id == cloud.id && it.revision <= cloud.revision).map(|it| it.revision)
}

async fn from_log(
    connection: &mut Connection,
    cloud: CloudRow,
    known: Option<CloudRow>,
) -> Result<Option<Delta>> {
    let commits = match seen(cloud, known) {
        None => None,
        Some(seen) if seen == cloud.revision => Some(Vec::new()),
        Some(seen) => change_log::changes_between(connection, seen, cloud.revision).await?,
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
}

impl Transaction {
    /// Deletes a heartbeat and returns it. Its owner cannot beat again until this change has ended.
    pub async fn take_heartbeat(&mut self, of: Incarnation) -> Result<Option<HeartbeatRow>> {
        let statement = sql("DELETE FROM heartbeats WHERE incarnation = ")
            .bind(&of)
            .push(" RETURNING ")
            .separated(HeartbeatRow::COLUMNS, ", ", |sql, column| sql.push(column));
        statement.first(&mut self.connection).await
    }

    pub fn commit(self, commit: &Commit) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.write(commit))
    }

    async fn write(mut self, commit: &Commit) -> Result<()> {
        let (connection, Commit { after, changes, history, .. }) = (&mut self.connection, commit);
        // Writes the last form of each row that a kind of change has touched.
        macro_rules! put_last {
            ($($variant:ident($row:ident by $key:ident)),+ $(,)?) => {$(
                let rows = changes.iter().filter_map(|change| match change {
                    Change::$variant(row) => Some((&row.$key, &**row)),
                    _ => None,
                });
                put::<$row>(connection, &last_of_each(rows)).await?;
            )+};
        }
        put::<CloudRow>(connection, &[after.cloud]).await?;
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
                    authority::delete_other_keys(connection, row).await?;
                    migrate::bar_earlier_releases(connection).await?;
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
            sql("DELETE FROM agents WHERE name IN (")
                .bind_each(names.to_vec())
                .push(")")
                .run(connection)
                .await?;
        }
        put::<AgentRow>(
            connection,
            &last_of_each(agents.into_iter().map(|row| (&row.name, &**row))),
        )
        .await?;
        put::<AuthoredRow>(connection, &last_of_each(objects)).await?;

        change_log::log(connection, commit).await?;
        frames::log(connection, &self.store.sightings, commit).await?;
        events::insert(connection, &history.events, commit.origin.as_deref()).await?;
        put::<MoveRow>(connection, &history.moves).await?;
        put::<ModeChangeRow>(connection, &history.mode_changes).await?;
        put::<FormerAgentRow>(connection, &history.former_agents).await?;
        put::<SeverityChangeRow>(connection, &history.severity_changes).await?;
        put::<FailoverRow>(connection, &history.failovers).await?;
        put::<NotificationRow>(connection, &history.notifications).await?;
        put::<ReceiverRow>(connection, &history.receivers).await?;
        put::<MonitorChangeRow>(connection, &history.monitor_changes).await?;
        connection.commit().await
    }

    /// Changes nothing, and gives replay a frame for the commits up to `state` that left none.
    pub async fn log_untimed(mut self, state: &State) -> Result<()> {
        frames::log_untimed(&mut self.connection, &self.store, state).await?;
        self.connection.commit().await
    }

    /// Rolls back, and keeps the connection for the pool.
    pub async fn abandon(mut self) -> Result<()> {
        self.connection.roll_back().await
    }
}

fn last_of_each<K: Ord, R>(rows: impl IntoIterator<Item = (K, R)>) -> Vec<R> {
    let mut last = BTreeMap::new();
    last.extend(rows);
    last.into_values().collect()
}
