//! The agents that were refused. Strangers cause these rows, so no view holds them and their number is capped.

use std::sync::Arc;
use std::time::Duration;

use roost_model::{AgentName, Labels, RefusalReason, Secret, ServerName, Time};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::column::text_column;
use crate::sql::{BATCH, Sql, insert, record, select, sql};
use crate::{Error, Result, SecretHash, Store, Transaction};

const MOST: u32 = 1_000;
/// One that has stopped dialling is listed for this long.
const KEPT: Duration = Duration::from_hours(7 * 24);

record! {
    pub struct RefusedAgentRow in "refused_agents" by "id" {
        pub id: Uuid,
        pub name: AgentName,
        pub secret_hash: SecretHash,
        pub reason: RefusalReason,
        pub detail: String,
        pub address: String,
        pub server: ServerName,
        pub labels: Arc<Labels>,
        pub version: String,
        pub first_at: Time,
        pub last_at: Time,
    }
}

text_column!(|reason: &Self| Ok::<_, Error>(reason.to_string()), str::parse::<Self> => RefusalReason);

impl RefusedAgentRow {
    /// An id is a digest of name and secret, so nobody can put another secret behind one that was shown.
    pub fn id_of(name: &AgentName, secret: &Secret) -> Uuid {
        let digest = Sha256::digest(format!("{name} {}", secret.expose()));
        Uuid::from_bytes(std::array::from_fn(|place| digest[place]))
    }
}

impl Store {
    /// Those that began to be refused most recently come first.
    pub async fn refused_agents(&self) -> Result<Vec<RefusedAgentRow>> {
        let recent =
            select::<RefusedAgentRow>().push(" WHERE last_at > ").bind(&(self.now() - KEPT));
        recent.push(" ORDER BY first_at DESC, name, id").all(&mut self.connection().await?).await
    }

    /// Adds or renews these rows, which must be sorted by id. Past the cap, the addresses with the most
    /// rows lose theirs first, so that a flood from one hides nobody else.
    pub async fn note_refusals(&self, rows: &[RefusedAgentRow]) -> Result<()> {
        let connection = &mut self.connection().await?;
        self.backend.begin_write(connection).await?;
        for batch in rows.chunks(BATCH) {
            let renew = insert::<RefusedAgentRow>(connection, batch).push(
                "DO UPDATE SET reason = excluded.reason, detail = excluded.detail, \
                 address = excluded.address, server = excluded.server, labels = excluded.labels, \
                 version = excluded.version, last_at = excluded.last_at",
            );
            renew.run(connection).await?;
        }
        let trim = sql(
            "DELETE FROM refused_agents WHERE id NOT IN (SELECT id FROM refused_agents WHERE last_at > ",
        )
        .bind(&(self.now() - KEPT))
        .push(" ORDER BY ROW_NUMBER() OVER (PARTITION BY address ORDER BY last_at DESC), last_at DESC")
        .push(" LIMIT ")
        .bind(&MOST)
        .push(")");
        trim.run(connection).await?;
        connection.commit().await
    }
}

impl Transaction {
    /// Deletes those of these rows that exist, and returns them.
    pub async fn take_refused_agents(&mut self, ids: &[Uuid]) -> Result<Vec<RefusedAgentRow>> {
        let mut taken = Vec::new();
        for batch in ids.chunks(BATCH) {
            let these =
                |head: Sql| head.push(" WHERE id IN (").bind_each(batch.iter().copied()).push(")");
            taken.extend(
                these(select::<RefusedAgentRow>())
                    .all::<RefusedAgentRow>(&mut self.connection)
                    .await?,
            );
            these(sql("DELETE FROM refused_agents")).run(&mut self.connection).await?;
        }
        Ok(taken)
    }
}
