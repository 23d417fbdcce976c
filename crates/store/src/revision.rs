//! The revision counter: how a change commits, and how every server follows it.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use crate::connection::Connection;
use crate::news::News;
use crate::sql::{Record, put, select, sql};
use crate::{
    AgentRow, AlertRow, AuthoredRow, CloudRow, CommandRow, CredentialRow, DrillRow, EventDraft,
    FailoverRow, GroupRow, HeartbeatRow, Incarnation, ModeChangeRow, MonitorChangeRow, MonitorRow,
    MoveRow, NotificationRow, PeerRow, RebalanceRow, ReceiverRow, Result, RevokedAgentRow,
    SecretRow, ServerRow, SettingRow, Store, TermRow, WriterRow, events,
};

/// A connection that has not read the counter by now may have had its packets dropped, so another is tried.
const PROMPT: Duration = Duration::from_millis(800);

/// Rows of present state. Nothing is ever taken out of a view except by a row that says so.
#[derive(Debug, Default)]
pub struct Rows {
    pub groups: Vec<GroupRow>,
    pub servers: Vec<ServerRow>,
    pub terms: Vec<TermRow>,
    pub rebalances: Vec<Arc<RebalanceRow>>,
    pub drills: Vec<Arc<DrillRow>>,
    pub agents: Vec<Arc<AgentRow>>,
    pub revoked_agents: Vec<RevokedAgentRow>,
    pub credentials: Vec<CredentialRow>,
    pub authored: Vec<AuthoredRow>,
    pub writers: Vec<WriterRow>,
    pub peers: Vec<PeerRow>,
    pub monitors: Vec<MonitorRow>,
    pub commands: Vec<CommandRow>,
    pub alerts: Vec<AlertRow>,
    pub settings: Vec<SettingRow>,
    pub secrets: Vec<SecretRow>,
}

/// Rows of history, which are written with a change and never followed.
#[derive(Debug, Default)]
pub struct History {
    pub events: Vec<EventDraft>,
    pub moves: Vec<MoveRow>,
    pub mode_changes: Vec<ModeChangeRow>,
    pub failovers: Vec<FailoverRow>,
    pub monitor_changes: Vec<MonitorChangeRow>,
    pub notifications: Vec<NotificationRow>,
    pub receivers: Vec<ReceiverRow>,
}

/// What takes a view to the present revision.
#[derive(Debug)]
pub struct Delta {
    pub cloud: CloudRow,
    /// The rows are the whole state, and replace the view.
    pub whole: bool,
    pub rows: Rows,
}

impl Store {
    /// What has changed since `known`, or everything if that is `None`. `None` if nothing has.
    pub async fn changes_since(&self, known: Option<CloudRow>) -> Result<Option<Delta>> {
        let read_counter = async || {
            let mut connection = self.connection().await?;
            select::<CloudRow>().one(&mut connection).await.map(|cloud| (connection, cloud))
        };
        let (mut connection, cloud) = match timeout(PROMPT, read_counter()).await {
            Ok(answer) => answer?,
            Err(_) => read_counter().await?,
        };
        let connection = &mut connection;
        if Some(cloud) == known {
            return Ok(None);
        }
        self.backend.begin_snapshot(connection).await?;
        let cloud = select::<CloudRow>().one(connection).await?;
        let delta = read_delta(connection, cloud, known).await?;
        connection.commit().await?;
        Ok(Some(delta))
    }

    /// Begins a change. No other can begin until it ends, so a view plus this delta is the truth.
    pub async fn begin(&self, known: Option<CloudRow>) -> Result<(Transaction, Delta)> {
        let mut connection = self.connection().await?;
        self.backend.begin_write(&mut connection).await?;
        let cloud = sql("UPDATE cloud SET revision = revision RETURNING id, revision, last_event");
        let cloud = cloud.one(&mut connection).await?;
        let delta = read_delta(&mut connection, cloud, known).await?;
        Ok((Transaction { connection }, delta))
    }
}

async fn read_delta(
    connection: &mut Connection,
    cloud: CloudRow,
    known: Option<CloudRow>,
) -> Result<Delta> {
    // A restored backup or a promoted replica can be behind what this server has seen.
    let known = known.filter(|known| known.id == cloud.id && known.revision <= cloud.revision);
    let seen = known.map_or(0, |known| known.revision);
    let rows = if seen == cloud.revision {
        Rows::default()
    } else {
        News::after(connection, seen).await?.rows().await?
    };
    Ok(Delta { cloud, whole: known.is_none(), rows })
}

/// A change in the making. Dropping it rolls it back.
#[derive(Debug)]
pub struct Transaction {
    pub(crate) connection: Connection,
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

    pub async fn commit(mut self, cloud: CloudRow, rows: &Rows, history: &History) -> Result<()> {
        let connection = &mut self.connection;
        put::<CloudRow>(connection, &[cloud]).await?;
        put::<GroupRow>(connection, &rows.groups).await?;
        put::<ServerRow>(connection, &rows.servers).await?;
        put::<TermRow>(connection, &rows.terms).await?;
        put::<RebalanceRow>(connection, &rows.rebalances).await?;
        put::<DrillRow>(connection, &rows.drills).await?;
        for revoked in rows.revoked_agents.chunks(200) {
            let names = revoked.iter().map(|agent| agent.name.clone());
            sql("DELETE FROM agents WHERE name IN (")
                .bind_each(names)
                .push(")")
                .run(connection)
                .await?;
        }
        put::<RevokedAgentRow>(connection, &rows.revoked_agents).await?;
        put::<AgentRow>(connection, &rows.agents).await?;
        put::<CredentialRow>(connection, &rows.credentials).await?;
        put::<AuthoredRow>(connection, &rows.authored).await?;
        put::<WriterRow>(connection, &rows.writers).await?;
        put::<PeerRow>(connection, &rows.peers).await?;
        put::<MonitorRow>(connection, &rows.monitors).await?;
        put::<CommandRow>(connection, &rows.commands).await?;
        put::<AlertRow>(connection, &rows.alerts).await?;
        put::<SettingRow>(connection, &rows.settings).await?;
        put::<SecretRow>(connection, &rows.secrets).await?;

        events::insert(connection, &history.events).await?;
        put::<MoveRow>(connection, &history.moves).await?;
        put::<ModeChangeRow>(connection, &history.mode_changes).await?;
        put::<FailoverRow>(connection, &history.failovers).await?;
        put::<NotificationRow>(connection, &history.notifications).await?;
        put::<ReceiverRow>(connection, &history.receivers).await?;
        put::<MonitorChangeRow>(connection, &history.monitor_changes).await?;
        connection.commit().await
    }

    /// Rolls back, and keeps the connection for the pool.
    pub async fn abandon(mut self) -> Result<()> {
        self.connection.roll_back().await
    }
}
