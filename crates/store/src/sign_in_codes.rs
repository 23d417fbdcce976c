//! What must work only once on any server: the states of finished single sign-ons, and the codes of `roost login`.

use roost_model::Time;
use roost_state::rows::SecretHash;

use crate::sql::{insert, record, select, sql};
use crate::{Result, Store};

record! {
    pub struct SignInCodeRow in "sign_in_codes" by "code_hash" {
        pub code_hash: SecretHash,
        /// What a login's code stands for, encrypted under that code.
        pub contents: Option<String>,
        pub expires_at: Time,
    }
}

/// Stores a row unless there is one for its code, and says whether it did. Expired rows go meanwhile.
pub async fn add(store: &Store, row: SignInCodeRow) -> Result<bool> {
    let connection = &mut store.connection().await?;
    store.backend.begin_write(connection).await?;
    sql("DELETE FROM sign_in_codes WHERE expires_at <= ")
        .bind(&store.now())
        .run(connection)
        .await?;
    let statement = insert::<SignInCodeRow>(connection, &[row]).push("DO NOTHING");
    let added = statement.run(connection).await?;
    connection.commit().await?;
    Ok(added > 0)
}

pub async fn find(store: &Store, hash: SecretHash) -> Result<Option<SignInCodeRow>> {
    let query = select::<SignInCodeRow>().push(" WHERE code_hash = ").bind(&hash);
    let query = query.push(" AND expires_at > ").bind(&store.now());
    query.first(&mut store.connection().await?).await
}

/// Deletes a row, and gives it to only one of those who ask. A wrong code takes no lock.
pub async fn take(store: &Store, hash: SecretHash) -> Result<Option<SignInCodeRow>> {
    let Some(row) = find(store, hash).await? else { return Ok(None) };
    let connection = &mut store.connection().await?;
    store.backend.begin_write(connection).await?;
    let deletion = sql("DELETE FROM sign_in_codes WHERE code_hash = ").bind(&hash);
    let deleted = deletion.run(connection).await?;
    connection.commit().await?;
    Ok((deleted > 0).then_some(row))
}
