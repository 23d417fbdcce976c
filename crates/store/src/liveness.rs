//! The three connections by which a server shows that it lives, and sees whether others do.

use std::time::{Duration, Instant};

use roost_model::{Blackout, Time};

use crate::backend::{Hold, Lock};
use crate::connection::Connection;
use crate::script::Script;
use crate::sql::{select, sql};
use crate::{HeartbeatRow, Incarnation, Result, StorageTrouble, Store};

/// These connections run only tiny statements, so one that takes this long is as good as broken.
pub const DEADLINE: Duration = Duration::from_secs(3);

/// A time without any heartbeat is a blackout from this length on. One slow heartbeat makes none.
pub(crate) const SHORTEST_BLACKOUT: Duration = DEADLINE.saturating_add(Duration::from_secs(1));

/// This process's presence lock.
#[derive(Debug)]
pub struct PresenceLock {
    store: Store,
    hold: Option<Hold>,
}

impl PresenceLock {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), hold: None }
    }

    /// Makes sure that the lock is held, taking it again at once if its connection has broken.
    pub async fn keep(&mut self) -> Result<()> {
        let held = match &mut self.hold {
            Some(Hold::File { .. }) => true,
            Some(Hold::Session(connection)) => connection.script("SELECT 1").await.is_ok(),
            None => false,
        };
        if !held {
            self.hold = None;
            let Store { backend, reserve, incarnation, .. } = &self.store;
            self.hold = Some(backend.hold_presence(reserve, *incarnation).await?);
        }
        Ok(())
    }
}

/// The connection that is kept for this process's heartbeat.
#[derive(Debug)]
pub struct HeartbeatConnection {
    store: Store,
    connection: Option<Connection>,
    counter: i64,
    /// The last counter whose commit was confirmed.
    confirmed: i64,
    latency: Duration,
    blackout: Option<Blackout>,
}

/// What became of a heartbeat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Beat {
    Committed,
    /// The row was missing, as it is at the start and after a verdict, and has been written anew.
    Restarted,
    /// The database lacks heartbeats that it had confirmed. Its last is of this time.
    WentBack(Time),
}

impl HeartbeatConnection {
    pub fn new(store: &Store) -> Self {
        Self {
            store: store.clone(),
            connection: None,
            counter: 0,
            confirmed: 0,
            latency: Duration::ZERO,
            blackout: None,
        }
    }

    /// The blackout that the last heartbeat ended, if it ended one.
    pub fn take_blackout(&mut self) -> Option<Blackout> {
        self.blackout.take()
    }

    pub async fn beat(
        &mut self,
        recent_results: u64,
        storage_trouble: Option<StorageTrouble>,
        worker_trouble: Option<crate::WorkerTrouble>,
        load: crate::ServerLoad,
    ) -> Result<Beat> {
        let mut connection = reuse(&self.store, &mut self.connection).await?;
        let Store { backend, clock, pool, reserve, incarnation, .. } = &self.store;
        let clock_offset_ms = clock.read(backend, &mut connection).await?;
        self.counter += 1;
        let row = HeartbeatRow {
            incarnation: *incarnation,
            counter: self.counter,
            at: clock.now(),
            latency_us: self.latency.as_micros().try_into().unwrap_or(u64::MAX),
            clock_offset_ms,
            connections: pool.size() + reserve.size(),
            recent_results,
            storage_trouble,
            worker_trouble,
            load: Some(load),
        };

        let started = Instant::now();
        let touch =
            sql("UPDATE heartbeats SET counter = counter WHERE incarnation = ").bind(incarnation);
        let script = backend.write_script(&mut connection).await?;
        let [before] = script.ask([touch.push(" RETURNING counter, at")]).await?;
        let before: Option<(i64, Time)> = before.first()?;
        let now = clock.now();
        let blackout = match before {
            Some((_, at)) if now.since(at) < SHORTEST_BLACKOUT => None,
            _ => blackout_until(&mut connection, now).await?,
        };
        let mut script = Script::on(&mut connection);
        script.put::<HeartbeatRow>(&[row]);
        script.commit().await?;
        self.blackout = blackout;
        self.latency = started.elapsed();

        self.connection = Some(connection);
        let confirmed = std::mem::replace(&mut self.confirmed, self.counter);
        Ok(match before {
            Some((counter, at)) if counter < confirmed => Beat::WentBack(at),
            Some(_) => Beat::Committed,
            None => Beat::Restarted,
        })
    }
}

/// The time since the last sign of any server, if that is long. One that stops takes its heartbeat off the record.
async fn blackout_until(connection: &mut Connection, now: Time) -> Result<Option<Blackout>> {
    let signs =
        "SELECT at FROM heartbeats UNION ALL SELECT since FROM servers ORDER BY 1 DESC LIMIT 1";
    let last = sql(signs).first::<(Time,)>(connection).await?;
    let blackout = last.map(|(began_at,)| Blackout { began_at, ended_at: now });
    Ok(blackout.filter(|it| now.since(it.began_at) >= SHORTEST_BLACKOUT))
}

/// The connection that is kept for watching the other servers.
#[derive(Debug)]
pub struct WatchConnection {
    store: Store,
    connection: Option<Connection>,
}

/// What one look showed of one incarnation.
#[derive(Debug, Clone)]
pub struct Look {
    pub lock: Lock,
    pub heartbeat: Option<HeartbeatRow>,
}

impl WatchConnection {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), connection: None }
    }

    /// After an error the next look is on a new connection.
    pub async fn look(&mut self, at: &[Incarnation]) -> Result<Vec<Look>> {
        let mut connection = reuse(&self.store, &mut self.connection).await?;
        let (locks, heartbeats) = self.store.backend.presence(&mut connection, at).await?;
        self.connection = Some(connection);

        let heartbeat = |of| heartbeats.iter().find(|row| row.incarnation == of).cloned();
        let look = |(&incarnation, lock)| Look { lock, heartbeat: heartbeat(incarnation) };
        Ok(at.iter().zip(locks).map(look).collect())
    }
}

/// Ends whatever a dead incarnation still holds in the database, unless it has beaten since `counter`.
///
/// It does so on a new connection, and so fails while the database takes no new clients, which is when
/// a live server could not take its presence lock back.
///
/// With `if_absent` it spares one that holds its presence lock again, and then answers `false`. Opening this
/// connection takes about as long as retaking that lock, so a server has more time the further the database is.
pub async fn evict(
    store: &Store,
    dead: Incarnation,
    counter: i64,
    if_absent: bool,
) -> Result<bool> {
    store.backend.evict(&mut store.fresh_connection().await?, dead, counter, if_absent).await
}

/// Removes what processes that never joined, or are gone, have left behind before `before`.
pub async fn sweep_incarnations(store: &Store, live: &[Incarnation], before: Time) -> Result<()> {
    let connection = &mut store.connection().await?;
    let keep = live.iter().copied().chain([store.incarnation]);
    let delete =
        sql("DELETE FROM heartbeats WHERE at < ").bind(&before).push(" AND incarnation NOT IN (");
    store.backend.begin_write(connection).await?;
    delete.bind_each(keep).push(")").run(connection).await?;
    connection.commit().await?;
    store.backend.sweep_presence(live)
}

/// Takes a kept connection out of its slot, or opens one. The caller puts it back if all went well.
async fn reuse(store: &Store, slot: &mut Option<Connection>) -> Result<Connection> {
    match slot.take() {
        Some(connection) => Ok(connection),
        None => Ok(store.fresh_connection().await?.with_deadline(DEADLINE)),
    }
}

/// The last heartbeat of each server that has not been judged dead.
pub async fn heartbeats(store: &Store) -> Result<Vec<HeartbeatRow>> {
    select::<HeartbeatRow>().all(&mut store.connection().await?).await
}
