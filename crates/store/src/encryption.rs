//! Which secret key the database is encrypted with, and how it changes to another in one transaction.
//!
//! The store encrypts a record as it writes it and decrypts it as it reads it, so all other code sees plain values.
//! One row names the key in use. A writer holds a shared lock on that row, and a change of key takes it
//! exclusively, under the revision lock, so no value stays behind under the old key. Each server records the ids of
//! its keys, and a key is used only when every live server has it.

use roost_model::{ServerName, Time};

use crate::connection::Connection;
use crate::encrypted_columns::{TABLES, Table};
use crate::secret_keys::{SecretKeys, prefix};
use crate::sql::{BATCH, Sql, put, record, select, sql};
use crate::{Incarnation, Result, Schema, Store, Transaction, migrate};

record! {
    pub struct SecretKeyRow in "secret_key" by "id" {
        pub id: i64,
        /// `None` while secrets are stored in plain text.
        pub key_id: Option<String>,
        /// `None` unless old copies of the secrets are still to be erased.
        pub erase_after: Option<Time>,
    }
}

record! {
    pub struct ServerKeysRow in "server_keys" by "server" {
        pub server: ServerName,
        pub incarnation: Incarnation,
        /// With spaces between them.
        pub key_ids: String,
    }
}

pub async fn read(store: &Store) -> Result<SecretKeyRow> {
    select::<SecretKeyRow>().one(&mut store.connection().await?).await
}

pub async fn server_keys(store: &Store) -> Result<Vec<ServerKeysRow>> {
    select::<ServerKeysRow>().all(&mut store.connection().await?).await
}

pub async fn put_server_keys(store: &Store, row: &ServerKeysRow) -> Result<()> {
    let connection = &mut store.connection().await?;
    store.backend.begin_write(connection).await?;
    put::<ServerKeysRow>(connection, &[row]).await?;
    connection.commit().await
}

/// Refuses a process that lacks the database's key. One that may make a cloud encrypts a new one from its start.
pub(crate) async fn admit(store: &Store, schema: Schema) -> Result<()> {
    let connection = &mut store.connection().await?;
    let mut key_id = select::<SecretKeyRow>().one::<SecretKeyRow>(connection).await?.key_id;
    let may_encrypt = key_id.is_none() && matches!(schema, Schema::Upgrade);
    if let Some(newest) = store.keys.ids().pop().filter(|_| may_encrypt) {
        store.backend.begin_write(connection).await?;
        let revision = sql("UPDATE cloud SET revision = revision RETURNING revision");
        let is_new = revision.value::<i64>(connection).await? == 0;
        key_id = lock_key(connection).await?;
        if is_new && key_id.is_none() && change_key(connection, &newest).await? == 0 {
            sql("UPDATE secret_key SET erase_after = NULL").run(connection).await?;
        }
        connection.commit().await?;
    }
    key_id.map_or(Ok(()), |id| store.keys.demand(&id))
}

/// Makes `to` the database's key, encrypts with it each value that it has not encrypted yet, and says how many
/// those were. It does nothing, and answers `None`, if the database's key is no longer `from`.
pub async fn encrypt_all(
    transaction: &mut Transaction,
    from: Option<&str>,
    to: &str,
) -> Result<Option<usize>> {
    let connection = &mut transaction.connection;
    if lock_key(connection).await?.as_deref() != from {
        return Ok(None);
    }
    change_key(connection, to).await.map(Some)
}

/// How many values this key has not encrypted.
pub async fn count_unencrypted(store: &Store, key_id: &str) -> Result<usize> {
    let (connection, mut count) = (&mut store.connection().await?, 0);
    for table in TABLES {
        for column in table.columns {
            let rows = unencrypted(sql("SELECT COUNT(*)"), table, column, key_id);
            count += rows.value::<usize>(connection).await?;
        }
    }
    Ok(count)
}

/// Waits for each transaction that has written a secret, and keeps out those that would.
async fn lock_key(connection: &mut Connection) -> Result<Option<String>> {
    sql("UPDATE secret_key SET key_id = key_id RETURNING key_id").value(connection).await
}

async fn change_key(connection: &mut Connection, to: &str) -> Result<usize> {
    let (keys, mut count) = (connection.keys().clone(), 0);
    keys.demand(to)?;
    for table in TABLES {
        for column in table.columns {
            while let rows @ 1.. = encrypt_batch(connection, &keys, table, column, to).await? {
                count += rows;
            }
        }
    }
    let change = sql("UPDATE secret_key SET erase_after = 0, key_id = ").bind(&to.to_owned());
    change.run(connection).await?;
    migrate::bar_earlier_releases().run(connection).await?;
    Ok(count)
}

/// No row gets a new `rev`, since its plain value stays. So no server reads it again, and no peer is sent it.
async fn encrypt_batch(
    connection: &mut Connection,
    keys: &SecretKeys,
    table: &Table,
    column: &'static str,
    to: &str,
) -> Result<usize> {
    let key = |head: Sql| head.push("CAST(").push(table.key).push(" AS TEXT)");
    let batch = unencrypted(key(sql("SELECT ")).push(", ").push(column), table, column, to);
    let batch: Vec<(String, String)> = batch.push(" LIMIT ").bind(&BATCH).all(connection).await?;
    if batch.is_empty() {
        return Ok(0);
    }
    let place = table.place(column);
    let mut update =
        key(sql("UPDATE ").push(table.name).push(" SET ").push(column).push(" = CASE "));
    let mut ids = Vec::new();
    for (id, stored) in batch {
        let encrypted = keys.encrypt(to, &place, &keys.decrypt(&place, stored)?)?;
        update = update.push(" WHEN ").bind(&id).push(" THEN ").bind(&encrypted);
        ids.push(id);
    }
    let count = ids.len();
    key(update.push(" END WHERE ")).push(" IN (").bind_each(ids).push(")").run(connection).await?;
    Ok(count)
}

/// Appends the rows whose value in a column is neither null nor encrypted with this key.
fn unencrypted(head: Sql, table: &Table, column: &'static str, key_id: &str) -> Sql {
    let rows = head.push(" FROM ").push(table.name).push(" WHERE ").push(column);
    rows.push(" NOT LIKE ").bind(&format!("{}%", prefix(key_id)))
}
