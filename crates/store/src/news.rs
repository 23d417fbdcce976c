//! Reads the rows that were written after a revision.

use std::sync::Arc;

use crate::connection::Connection;
use crate::sql::{Record, select, sql};
use crate::{
    AgentRow, AlertRow, AuthoredRow, CommandRow, CredentialRow, DrillRow, GroupRow, MonitorRow,
    PeerRow, RebalanceRow, Result, RevokedAgentRow, Rows, SecretRow, ServerRow, SettingRow,
    TermRow, WriterRow,
};

/// The tables that views follow.
const FOLLOWED: [&str; 16] = [
    GroupRow::TABLE,
    ServerRow::TABLE,
    TermRow::TABLE,
    RebalanceRow::TABLE,
    DrillRow::TABLE,
    AgentRow::TABLE,
    RevokedAgentRow::TABLE,
    CredentialRow::TABLE,
    AuthoredRow::TABLE,
    WriterRow::TABLE,
    PeerRow::TABLE,
    MonitorRow::TABLE,
    CommandRow::TABLE,
    AlertRow::TABLE,
    SettingRow::TABLE,
    SecretRow::TABLE,
];

/// Most revisions touch one table, so one question spares the others a round trip each.
pub struct News<'a> {
    connection: &'a mut Connection,
    revision: i64,
    untouched: Vec<(String,)>,
}

impl<'a> News<'a> {
    pub async fn after(connection: &'a mut Connection, revision: i64) -> Result<Self> {
        let untouched = sql("").separated(FOLLOWED, " UNION ALL ", |sql, table| {
            let named = sql
                .push("SELECT '")
                .push(table)
                .push("' WHERE (SELECT COALESCE(MAX(rev), 0) FROM ");
            named.push(table).push(") <= ").bind(&revision)
        });
        Ok(Self { untouched: untouched.all(connection).await?, connection, revision })
    }

    pub async fn rows(mut self) -> Result<Rows> {
        // A view that starts from nothing has no use for the alerts that are over and told.
        let unfinished =
            if self.revision == 0 { " AND (resolved_at IS NULL OR notified <> '[]')" } else { "" };
        // Nor has any view for the commands that had expired when the last was sent.
        let unexpired = " AND expires_at > (SELECT MAX(at) FROM commands) ORDER BY rev";
        Ok(Rows {
            groups: self.read("").await?,
            servers: self.read("").await?,
            terms: self.read(" ORDER BY epoch DESC LIMIT 1").await?,
            rebalances: shared(self.read("").await?),
            // Only one drill runs at a time, so no earlier one can matter to a view.
            drills: shared(self.read(" ORDER BY rev DESC LIMIT 1").await?),
            agents: shared(self.read("").await?),
            revoked_agents: self.read("").await?,
            credentials: self.read("").await?,
            authored: self.read("").await?,
            writers: self.read("").await?,
            peers: self.read("").await?,
            monitors: self.read("").await?,
            commands: self.read(unexpired).await?,
            alerts: self.read(unfinished).await?,
            settings: self.read("").await?,
            secrets: self.read("").await?,
        })
    }

    async fn read<R: Record>(&mut self, narrowed: &'static str) -> Result<Vec<R>> {
        if self.untouched.iter().any(|(table,)| table == R::TABLE) {
            return Ok(Vec::new());
        }
        let written = select::<R>().push(" WHERE rev > ").bind(&self.revision);
        written.push(narrowed).all(self.connection).await
    }
}

fn shared<R>(rows: Vec<R>) -> Vec<Arc<R>> {
    rows.into_iter().map(Arc::new).collect()
}
