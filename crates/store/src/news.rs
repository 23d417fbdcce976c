//! Reads the rows that were written after a revision.

use roost_state::Change;
use roost_state::rows::*;

use crate::Result;
use crate::connection::Connection;
use crate::sql::{Record, select, sql};

/// The tables that states follow.
const FOLLOWED: [&str; 21] = [
    PlanningRow::TABLE,
    GroupRow::TABLE,
    ServerRow::TABLE,
    TermRow::TABLE,
    RebalanceRow::TABLE,
    DrillRow::TABLE,
    RolloutRow::TABLE,
    AuthoritiesRow::TABLE,
    AgentRow::TABLE,
    RevokedAgentRow::TABLE,
    CredentialRow::TABLE,
    AuthoredRow::TABLE,
    WriterRow::TABLE,
    PeerRow::TABLE,
    MonitorRow::TABLE,
    CommandRow::TABLE,
    AlertRow::TABLE,
    IncidentRow::TABLE,
    SettingRow::TABLE,
    SecretRow::TABLE,
    LabelSearchesRow::TABLE,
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

    pub async fn changes(mut self) -> Result<Vec<Change>> {
        // A state that starts from nothing has no use for the alerts that are over and told.
        let unfinished =
            if self.revision == 0 { " AND (resolved_at IS NULL OR notified <> '[]')" } else { "" };
        let untold =
            if self.revision == 0 { " AND (resolved_at IS NULL OR told <> '[]')" } else { "" };
        // Nor has any state for the commands that had expired when the last was sent.
        let unexpired = " AND expires_at > (SELECT MAX(at) FROM commands) ORDER BY rev";
        let tables = [
            self.changes_of::<PlanningRow>("").await?,
            self.changes_of::<GroupRow>("").await?,
            self.changes_of::<ServerRow>("").await?,
            self.changes_of::<TermRow>(" ORDER BY epoch DESC LIMIT 1").await?,
            self.changes_of::<RebalanceRow>("").await?,
            // Only one drill or rollout runs at a time, so no earlier one can matter to a state.
            self.changes_of::<DrillRow>(" ORDER BY rev DESC LIMIT 1").await?,
            self.changes_of::<RolloutRow>(" ORDER BY rev DESC LIMIT 1").await?,
            self.changes_of::<AuthoritiesRow>("").await?,
            // A removed agent's name may have gone to a new one.
            self.changes_of::<RevokedAgentRow>(" ORDER BY rev").await?,
            self.changes_of::<AgentRow>("").await?,
            self.changes_of::<CredentialRow>("").await?,
            Vec::from_iter(
                Some(self.read("").await?).filter(|it| !it.is_empty()).map(Change::Objects),
            ),
            self.changes_of::<WriterRow>("").await?,
            self.changes_of::<PeerRow>("").await?,
            self.changes_of::<MonitorRow>("").await?,
            self.changes_of::<CommandRow>(unexpired).await?,
            self.changes_of::<AlertRow>(unfinished).await?,
            self.changes_of::<IncidentRow>(untold).await?,
            self.changes_of::<SettingRow>("").await?,
            self.changes_of::<SecretRow>("").await?,
            self.changes_of::<LabelSearchesRow>("").await?,
        ];
        Ok(tables.into_iter().flatten().collect())
    }

    async fn changes_of<R: Record + Into<Change>>(
        &mut self,
        narrowed: &'static str,
    ) -> Result<Vec<Change>> {
        Ok(self.read::<R>(narrowed).await?.into_iter().map(Into::into).collect())
    }

    async fn read<R: Record>(&mut self, narrowed: &'static str) -> Result<Vec<R>> {
        if self.untouched.iter().any(|(table,)| table == R::TABLE) {
            return Ok(Vec::new());
        }
        let written = select::<R>().push(" WHERE rev > ").bind(&self.revision);
        written.push(narrowed).all(self.connection).await
    }
}
