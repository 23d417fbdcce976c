//! Frees the locks of a frozen process that no server would judge: a command, or a server that is joining.

use std::time::Duration;

use roost_model::{DatabaseKind, millis};

use crate::backend::incarnation_in;
use crate::sql::sql;
use crate::{Incarnation, Result, Store};

/// A command does next to nothing inside a transaction, and a server that is joining goes on beating.
const SILENCE: Duration = Duration::from_secs(3);

/// Ends each backend of Roost's that holds another up while its process is silent, and says how many
/// there were. The `watched` are left to a verdict. Ending a backend only fails its transaction.
pub async fn end_backends(store: &Store, watched: &[Incarnation]) -> Result<u64> {
    // Nothing can take SQLite's write lock from a process.
    if store.kind() == DatabaseKind::Sqlite {
        return Ok(0);
    }
    let connection = &mut store.connection().await?;
    let holders = sql("SELECT pid::BIGINT, application_name FROM pg_stat_activity \
         WHERE datname = current_database() AND pg_has_role(usesysid, 'USAGE') \
           AND wait_event_type = 'Client' AND xact_start IS NOT NULL \
           AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity \
                       WHERE wait_event_type = 'Lock') \
           AND EXTRACT(EPOCH FROM clock_timestamp() - state_change) * 1000 > ");
    let mut ended = 0;
    for (pid, name) in holders.bind(&millis(SILENCE)).all::<(i64, String)>(connection).await? {
        let Some(holder) = incarnation_in(&name).filter(|it| !watched.contains(it)) else {
            continue;
        };
        let end = sql("SELECT pg_terminate_backend(CAST(")
            .bind(&pid)
            .push(" AS INTEGER)) WHERE NOT EXISTS (SELECT 1 FROM heartbeats WHERE incarnation = ")
            .bind(&holder)
            .push(" AND at > ")
            .bind(&(store.now() - SILENCE))
            .push(")");
        ended += end.run(connection).await?;
    }
    Ok(ended)
}
