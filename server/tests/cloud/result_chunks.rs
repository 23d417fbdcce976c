//! Results read the same from every table that they can be in, and take little space once they are packed.

use std::fs;

use futures::TryStreamExt;
use roost_model::{CheckResult, CheckStatus, Metric, Paging, Time};
use roost_state::rows::{ResultRow, StreamRow};
use roost_store::chunks::{self, FRESH_BUCKETS, Listing, Wanted};
use roost_store::{Store, results, size};
use roost_testkit::Cloud;
use serde_json::{from_value, json};

test_on! { [sqlite, postgres]:
    a_listing_is_the_same_wherever_its_results_are,
    a_damaged_chunk_holds_up_no_other,
    a_damaged_chunk_hides_no_other,
    results_that_are_far_apart_are_read_a_few_chunks_at_a_time,
    a_stream_outlasts_its_results,
}

test_on! { [postgres]: a_packed_result_takes_at_most_64_bytes }

test_on! { [sqlite]:
    the_write_ahead_log_shrinks_after_a_burst,
    the_file_stops_growing_once_results_expire,
}

const STREAM: i64 = 1 << 60;

/// The numbers 1,501 to 2,700 of `web`, as [`result`] makes them and as a server of schema 7 stores them.
const SINGLE_ROWS: &str = r#"WITH RECURSIVE n (i) AS (SELECT 1501 UNION ALL SELECT i + 1 FROM n WHERE i < 2700)
    INSERT INTO results (agent, check_name, stream, seq, at, status, output, metrics, stored_at)
    SELECT 'web', 'c' || (i % 3), 1152921504606846976, i, i * 10000 - 70, 'ok', 'connected to 127.0.0.1:40000',
        '[{"name":"time","value":' || i || '.25,"unit":"ms"}]', i * 10000 FROM n"#;

fn result(agent: &str, seq: u64) -> ResultRow {
    let stored_at = seq.cast_signed() * 10_000;
    ResultRow {
        agent: agent.parse().unwrap(),
        check_name: format!("c{}", seq % 3).parse().unwrap(),
        stream: STREAM,
        seq,
        at: Time::from_millis(stored_at - 70),
        status: CheckStatus::Ok,
        output: "connected to 127.0.0.1:40000".to_owned(),
        metrics: vec![Metric { name: "time".into(), value: seq as f64 + 0.25, unit: "ms".into() }],
        stored_at: Time::from_millis(stored_at),
    }
}

async fn open(cloud: &Cloud) -> Store {
    Store::open(&cloud.database.url.parse().unwrap(), 0).await.unwrap()
}

async fn add(store: &Store, rows: &[ResultRow]) {
    let (intake, _) = results::begin_intake(store, &[]).await.unwrap();
    intake.commit(&[], rows, &[], &[]).await.unwrap();
}

async fn pack_all(store: &Store) {
    for bucket in 0..FRESH_BUCKETS {
        while chunks::pack(store, bucket, store.now()).await.unwrap().1 {}
    }
}

/// Begins the term behind whose fence [`purge`] works.
async fn begin_term(cloud: &Cloud) {
    let term = "INSERT INTO terms (epoch, server, cause, began_at, rev) VALUES (1, 'a', '', 0, 0)";
    cloud.database.session().await.run(term).await;
}

/// Purges the results from before `cutoff`, and every stream that may go.
async fn purge(store: &Store, cutoff: Time) {
    let mut fenced = store.as_master(1).await.unwrap();
    while fenced.purge_results(cutoff).await.unwrap() > 0 {}
    while fenced.purge_streams(store.now()).await.unwrap() > 0 {}
    fenced.commit().await.unwrap();
}

async fn listing(store: &Store, check: Option<&str>, since: Time) -> Listing {
    let check = check.map(|name| name.parse().unwrap());
    Listing::of(store, Wanted { agent: "web".parse().unwrap(), check, since }).await.unwrap()
}

async fn a_listing_is_the_same_wherever_its_results_are(cloud: Cloud) {
    let store = open(&cloud).await;
    let all = Vec::from_iter((1..=9_000).map(|seq| result("web", seq)));
    add(&store, &all[..1_500]).await;
    cloud.database.session().await.run(SINGLE_ROWS).await;
    add(&store, &all[2_700..8_900]).await;
    // Some of these share a bucket with it.
    add(&store, &Vec::from_iter((0..3_000).map(|n| result(&format!("other-{n}"), 7)))).await;
    tokio::join!(pack_all(&store), pack_all(&store));
    add(&store, &all[8_900..]).await;
    assert_eq!(cloud.database.count_results().await, 12_000);
    assert_eq!(cloud.database.stored_results().await.len(), 12_000);

    for (check, first) in [(None, 0), (Some("c1"), 0), (None, 1_000), (Some("c2"), 2_000)] {
        let wanted = all[first..].iter().rev();
        let wanted = wanted.filter(|it| check.is_none_or(|name| it.check_name.as_str() == name));
        let wanted = Vec::from_iter(wanted.cloned().map(CheckResult::from));
        let since = all[first].stored_at;

        let batches = listing(&store, check, since).await.batches();
        assert!(batches.try_concat().await.unwrap() == wanted, "{check:?} from {first}");
        for (offset, limit) in [(0, 0), (0, 7), (30, 1_000), (2_050, 500), (7_400, 200), (9_000, 1)]
        {
            let paging: Paging = from_value(json!({"offset": offset, "limit": limit})).unwrap();
            let page = listing(&store, check, since).await.page(paging).await.unwrap();
            assert!(page == paging.cut(wanted.clone()), "{check:?} from {first}, at {offset}");
        }
    }

    let begun = listing(&store, None, Time::from_millis(0)).await;
    pack_all(&store).await;
    assert_eq!(begun.batches().try_concat().await.unwrap().len(), all.len());
}

async fn a_damaged_chunk_holds_up_no_other(cloud: Cloud) {
    let store = open(&cloud).await;
    add(&store, &[result("web", 1)]).await;
    cloud.database.session().await.run("UPDATE fresh_results SET body = directory").await;
    add(&store, &[result("web", 2)]).await;

    pack_all(&store).await;

    let page = listing(&store, None, Time::from_millis(0)).await.page(Paging::LONGEST).await;
    assert_eq!(page.unwrap().items, [CheckResult::from(result("web", 2))]);
    assert_eq!(cloud.database.count_results().await, 2, "it is kept for its retention");
}

async fn a_damaged_chunk_hides_no_other(cloud: Cloud) {
    let store = open(&cloud).await;
    for seq in 1..=3 {
        add(&store, &[result("web", seq)]).await;
        pack_all(&store).await;
    }
    add(&store, &[result("web", 4)]).await;
    let damage = "UPDATE packed_results SET directory = body WHERE newest_at = 10000; \
        UPDATE packed_results SET body = directory WHERE newest_at = 30000; \
        UPDATE fresh_results SET body = directory";
    cloud.database.session().await.run(damage).await;

    let page = listing(&store, None, Time::from_millis(0)).await.page(Paging::LONGEST).await;
    assert_eq!(page.unwrap().items, [CheckResult::from(result("web", 2))]);
    assert_eq!(cloud.database.stored_results().await.len(), 1);
}

async fn results_that_are_far_apart_are_read_a_few_chunks_at_a_time(cloud: Cloud) {
    let store = open(&cloud).await;
    let hourly = |seq: u64| ResultRow {
        stored_at: Time::from_millis(seq.cast_signed() * 3_600_000),
        ..result("web", seq)
    };
    add(&store, &Vec::from_iter((1..=450).map(hourly))).await;
    pack_all(&store).await;

    let batches = listing(&store, None, Time::from_millis(0)).await.batches();
    let lengths: Vec<usize> = batches.map_ok(|batch| batch.len()).try_collect().await.unwrap();
    assert_eq!(lengths, [200, 200, 50]);
}

async fn a_stream_outlasts_its_results(cloud: Cloud) {
    let store = open(&cloud).await;
    begin_term(&cloud).await;
    let row = result("web", 1_000);
    let stream = StreamRow {
        agent: row.agent.clone(),
        id: STREAM,
        first_seq: row.seq,
        last_seq: row.seq,
        mark: row.seq,
        dropped: 0,
        dropped_at: None,
        heard_at: row.stored_at,
    };
    let after_a_clock_step = StreamRow { heard_at: Time::from_millis(0), ..stream.clone() };
    for (streams, rows) in [([stream], vec![row]), ([after_a_clock_step], Vec::new())] {
        let (intake, _) = results::begin_intake(&store, &streams).await.unwrap();
        intake.commit(&streams, &rows, &[], &[]).await.unwrap();
    }
    let mut session = cloud.database.session().await;
    let mut streams_after_purge = async |cutoff: Time| {
        purge(&store, cutoff).await;
        session.count("SELECT COUNT(*) FROM streams").await.unwrap()
    };

    assert_eq!(streams_after_purge(store.now()).await, 1, "its result is fresh");
    pack_all(&store).await;
    assert_eq!(streams_after_purge(Time::from_millis(0)).await, 1, "its result is packed");
    assert_eq!(streams_after_purge(store.now()).await, 0);
}

async fn a_packed_result_takes_at_most_64_bytes(cloud: Cloud) {
    let store = open(&cloud).await;
    for seq in 1..=12 {
        add(&store, &Vec::from_iter((0..3_000).map(|n| result(&format!("web-{n}"), seq)))).await;
        if seq.is_multiple_of(4) {
            pack_all(&store).await;
            chunks::tidy(&store).await.unwrap();
        }
    }

    let mut session = cloud.database.session().await;
    assert_eq!(session.count("SELECT COUNT(*) FROM fresh_results").await.unwrap(), 0);
    let bytes = session.count("SELECT pg_total_relation_size('packed_results')").await.unwrap();
    assert!(bytes <= 64 * 36_000, "{bytes}");
}

async fn the_write_ahead_log_shrinks_after_a_burst(cloud: Cloud) {
    let store = open(&cloud).await;
    let log_bytes = || fs::metadata(cloud.sandbox.path("roost.db-wal")).unwrap().len();
    // While it reads, the log cannot start over.
    let mut reader = cloud.database.session().await;
    reader.run("BEGIN").await;
    reader.count("SELECT COUNT(*) FROM fresh_results").await.unwrap();
    let wordy = |seq: u64| ResultRow { output: format!("{seq:0>500}"), ..result("web", seq) };
    for first in (0..24_000_u64).step_by(400) {
        add(&store, &Vec::from_iter((first..first + 400).map(wordy))).await;
    }
    chunks::tidy(&store).await.unwrap();
    assert!(log_bytes() > 12_000_000, "{}", log_bytes());

    reader.run("COMMIT").await;
    chunks::tidy(&store).await.unwrap();

    assert_eq!(log_bytes(), 0);
    assert_eq!(cloud.database.count_results().await, 24_000);
}

async fn the_file_stops_growing_once_results_expire(cloud: Cloud) {
    const ROUNDS_KEPT: u64 = 5;
    let store = open(&cloud).await;
    begin_term(&cloud).await;
    let mut sizes = Vec::new();
    for round in 0..30_u64 {
        let own = |agent: u32| {
            (round * 10..round * 10 + 10).map(move |seq| result(&format!("web-{agent}"), seq))
        };
        add(&store, &Vec::from_iter((0..200).flat_map(own))).await;
        pack_all(&store).await;
        let first_kept = (round + 1).saturating_sub(ROUNDS_KEPT) * 10;
        purge(&store, result("web", first_kept).stored_at).await;
        sizes.push(size::measure(&store).await.unwrap().bytes);
    }

    assert_eq!(cloud.database.count_results().await, 2_000 * ROUNDS_KEPT.cast_signed());
    // Twenty rounds at the retention add less than the four that led up to it.
    assert!(sizes[29].saturating_sub(sizes[9]) < sizes[4] - sizes[0], "{sizes:?}");
}
