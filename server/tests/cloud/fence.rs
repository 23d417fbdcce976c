//! The fence: whatever the timing, no write of an ended term commits.

use roost_model::TermCause;
use roost_store::liveness::evict;
use roost_store::{Error, HeartbeatConnection, PresenceLock, Store};
use roost_testkit::{Cloud, eventually};

use crate::support::*;

test_on! { [sqlite, postgres]: a_deposed_master_cannot_write }

test_on! { [postgres]: a_process_that_has_its_presence_lock_back_is_not_taken_for_gone }

test_on! { [own_postgres]:
    a_write_in_flight_holds_the_takeover_up,
    a_master_frozen_in_a_write_is_succeeded_and_the_write_is_lost,
}

/// Deletes all history, as the master of `epoch`.
async fn purge_as(store: &Store, epoch: i64) -> Result<(), Error> {
    let mut fenced = store.as_master(epoch).await?;
    fenced.purge_history(store.now(), store.now()).await?;
    fenced.commit().await
}

async fn until_a_statement_waits_for_a_lock(cloud: &Cloud) {
    let mut session = cloud.database.session().await;
    let waiting = async || session.count("SELECT COUNT(*) FROM pg_locks WHERE NOT granted").await;
    eventually("a statement waits for a lock", waiting, |count| *count > 0).await;
}

async fn a_deposed_master_cannot_write(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b"]).await;
    let store = open_store(&cloud).await;
    hand_over(&a, "b").await.unwrap();
    let history = async || a.api.events("kind:server_joined").await.unwrap().len();

    let late = purge_as(&store, 1).await;

    assert!(matches!(late, Err(Error::Deposed(1))), "the old epoch's write gave {late:?}");
    assert_eq!(history().await, 2);
    purge_as(&store, 2).await.unwrap();
    assert_eq!(history().await, 0, "the same write goes through in the present epoch");
}

async fn a_write_in_flight_holds_the_takeover_up(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b"]).await;
    let in_flight = open_store(&cloud).await.as_master(1).await.unwrap();

    let mut takeover = std::pin::pin!(hand_over(&b, "b"));
    tokio::select! {
        early = &mut takeover => panic!("the term ended with its write still open: {early:?}"),
        () = until_a_statement_waits_for_a_lock(&cloud) => {}
    }

    assert_eq!(term_causes(&a).await, [TermCause::First]);
    in_flight.commit().await.unwrap();
    assert_eq!(takeover.await.unwrap().epoch, 2);
}

async fn a_master_frozen_in_a_write_is_succeeded_and_the_write_is_lost(cloud: Cloud) {
    // A term begins with a purge. b's deletes every event, and then comes to the table of moves.
    let [a, mut b] = cloud.servers(["a", "b --lease 2s --retention 1ms"]).await;
    let mut trap = cloud.database.session().await;
    trap.run("BEGIN; LOCK TABLE moves IN EXCLUSIVE MODE").await;
    hand_over(&a, "b").await.unwrap();
    let mut session = cloud.database.session().await;
    let caught = "SELECT COUNT(*) FROM pg_locks JOIN pg_locks held USING (pid) \
                  WHERE NOT pg_locks.granted AND held.relation = 'events'::regclass";
    eventually("b is in mid-purge", async || session.count(caught).await, |n| *n > 0).await;

    b.process.freeze().await;
    let a_day = serde_json::json!({"retention_ms": 86_400_000});
    call(&a.api, "PATCH settings", a_day).await.unwrap();
    trap.run("ROLLBACK").await;

    assert_eq!(a.sees_master("a").await.epoch, 3);
    b.process.resume();
    b.process.logs("cannot purge old history").await;
    assert_eq!(b.api.events("kind:server_joined").await.unwrap().len(), 2);
    assert_eq!(term_causes(&a).await.last(), Some(&TermCause::LeaseExpired));
}

async fn a_process_that_has_its_presence_lock_back_is_not_taken_for_gone(cloud: Cloud) {
    let (judge, subject) = (open_store(&cloud).await, open_store(&cloud).await);
    let (mut lock, mut heart) = (PresenceLock::new(&subject), HeartbeatConnection::new(&subject));
    lock.keep().await.unwrap();
    heart.beat(0, None, None, Default::default()).await.unwrap();

    assert!(!evict(&judge, subject.incarnation(), 1, true).await.unwrap());
    heart.beat(0, None, None, Default::default()).await.unwrap();

    drop(lock);
    let is_gone = || evict(&judge, subject.incarnation(), 2, true);
    eventually("it is taken for gone", is_gone, |gone| *gone).await;
}
