//! Counts the tries of a password where every server sees them.

use std::time::Duration;

use roost_model::Time;
use uuid::Uuid;

use crate::sql::{insert, record, select, sql};
use crate::{Result, Store};

pub(crate) const WINDOW: Duration = Duration::from_mins(1);

record! {
    pub struct TriesRow in "password_tries" by "id" {
        pub id: Uuid,
        pub began_at: Time,
        pub tries: u32,
    }
}

/// Counts one try. If `id` has had `most` in its minute, it writes nothing and says how long to wait.
pub async fn admit(store: &Store, id: Uuid, most: u32) -> Result<Option<Duration>> {
    let (connection, now) = (&mut store.connection().await?, store.now());
    // A minute that begins far ahead was counted before the clock was set back.
    let (earliest, latest) = (now - WINDOW, now + WINDOW);
    let known = select::<TriesRow>().push(" WHERE id = ").bind(&id);
    if let Some(row) = known.first::<TriesRow>(connection).await?
        && row.tries >= most
        && row.began_at > earliest
        && row.began_at <= latest
    {
        return Ok(Some(row.began_at.since(earliest)));
    }

    store.backend.begin_write(connection).await?;
    let lapsed = sql("DELETE FROM password_tries WHERE id = ").bind(&id);
    let lapsed = lapsed.push(" AND (began_at <= ").bind(&earliest);
    lapsed.push(" OR began_at > ").bind(&latest).push(")").run(connection).await?;
    // The limit is checked again here, since another server may have taken the last try meanwhile.
    let count = insert::<TriesRow>(connection, &[TriesRow { id, began_at: now, tries: 1 }])
        .push("DO UPDATE SET tries = password_tries.tries + 1 WHERE password_tries.tries < ")
        .bind(&most);
    let counted = count.run(connection).await?;
    connection.commit().await?;
    Ok((counted == 0).then_some(WINDOW))
}

/// Takes back a try that was admitted.
pub async fn refund(store: &Store, id: Uuid) -> Result<()> {
    let connection = &mut store.connection().await?;
    store.backend.begin_write(connection).await?;
    let refund = sql("UPDATE password_tries SET tries = tries - 1 WHERE tries > 0 AND id = ");
    refund.bind(&id).run(connection).await?;
    connection.commit().await
}
