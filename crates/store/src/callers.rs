//! The callers that this site trusts, and the nonces that they have spent. No state holds either, so a
//! change counts at every server from its commit on.

use roost_model::{BrokerName, CallerName, PublicKey, Role, Time};
use uuid::Uuid;

use crate::column::text_column;
use crate::sql::{insert, put, record, select, sql};
use crate::{Error, Result, Store, Transaction};

record! {
    pub struct CallerRow in "callers" by "name" {
        pub name: CallerName,
        pub public_key: PublicKey,
        pub role: Role,
        pub trusted_by: String,
        pub trusted_at: Time,
    }
}

record! {
    pub struct NonceRow in "nonces" by "nonce" {
        pub nonce: Uuid,
        pub expires_at: Time,
    }
}

text_column! {
    |value: &Self| Ok::<_, Error>(value.to_string()), str::parse::<Self> =>
    BrokerName, CallerName, PublicKey, Role,
}

/// In order of name.
pub async fn list(store: &Store) -> Result<Vec<CallerRow>> {
    select::<CallerRow>().push(" ORDER BY name").all(&mut store.connection().await?).await
}

pub async fn with_key(store: &Store, key: &PublicKey) -> Result<Option<CallerRow>> {
    let caller = select::<CallerRow>().push(" WHERE public_key = ").bind(key);
    caller.first(&mut store.connection().await?).await
}

/// Puts a nonce on record, and says whether it was new.
pub async fn spend(store: &Store, nonce: NonceRow) -> Result<bool> {
    let connection = &mut store.connection().await?;
    store.backend.begin_write(connection).await?;
    let inserted =
        insert::<NonceRow>(connection, &[nonce]).push("DO NOTHING").run(connection).await?;
    connection.commit().await?;
    Ok(inserted == 1)
}

impl Transaction {
    pub async fn callers(&mut self) -> Result<Vec<CallerRow>> {
        select::<CallerRow>().all(&mut self.connection).await
    }

    pub async fn put_caller(&mut self, caller: &CallerRow) -> Result<()> {
        put::<CallerRow>(&mut self.connection, &[caller]).await
    }

    /// Says whether there was one.
    pub async fn delete_caller(&mut self, name: &CallerName) -> Result<bool> {
        Ok(sql("DELETE FROM callers WHERE name = ").bind(name).run(&mut self.connection).await?
            == 1)
    }
}
