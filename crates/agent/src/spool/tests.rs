use std::fs;
use std::path::Path;
use std::sync::Arc;

use roost_engine::delivery::{Holding, accept};
use roost_link::{DELIVERY_RETRY, Receipt};

use roost_engine::trend::Recent;
use roost_model::CheckStatus;

use super::*;

fn spool(store: &SpoolStore, cap: u64) -> Arc<Spool> {
    Arc::new(Spool::open(store.clone(), "web-01".parse().unwrap(), cap))
}

async fn fill(spool: &Spool, count: usize) {
    let (runs, queue) = mpsc::channel(64);
    let producing = async move {
        for _ in 0..count {
            let observation = Observation::new(CheckStatus::Ok, "x".repeat(150));
            runs.send(Run {
                id: None,
                check: "c".parse().unwrap(),
                at: Time::default(),
                course: Course {
                    began: Instant::now(),
                    changed_at: None,
                    trend: Recent::default().record(observation.status),
                },
                observation,
            })
            .await
            .unwrap();
        }
    };
    tokio::join!(producing, spool.keep_filling(queue));
}

/// The server's side, kept in memory.
#[derive(Default)]
struct Sink {
    marks: BTreeMap<i64, u64>,
    stored: Vec<u64>,
    lost: u64,
    /// How many results had been stored when each current state arrived, and its number.
    states: Vec<(usize, u64)>,
}

impl Sink {
    fn drain(&mut self, spool: &Arc<Spool>) {
        let mut uploader = Uploader::new(Arc::clone(spool));
        self.take_from(&mut uploader);
        assert!(uploader.is_done());
    }

    fn take_from(&mut self, uploader: &mut Uploader) {
        while let Some(delivery) = uploader.next() {
            self.states
                .extend(delivery.latest.iter().map(|result| (self.stored.len(), result.seq)));
            for stream in &delivery.streams {
                let holding =
                    Holding { first: stream.first, oldest: stream.oldest, last: stream.last };
                let offered = delivery.results.iter().map(|result| result.seq);
                let accepted = accept(self.marks.get(&stream.id).copied(), holding, offered);
                self.marks.insert(stream.id, accepted.mark);
                self.stored.extend(accepted.store);
                self.lost += accepted.lost;
            }
            let marks =
                delivery.streams.iter().map(|stream| (stream.id, self.marks[&stream.id])).collect();
            uploader.acknowledged(Receipt { number: delivery.number, marks });
        }
    }
}

fn file_size(dir: &Path) -> u64 {
    std::fs::metadata(dir.join(file::FILE)).unwrap().len()
}

#[tokio::test]
async fn a_delivery_is_soon_made_again_only_if_the_server_let_it_go() {
    let dir = tempfile::tempdir().unwrap();
    let spool = spool(&SpoolStore::open(dir.path(), 1).unwrap(), u64::MAX);
    fill(&spool, 3).await;
    let mut uploader = Uploader::new(spool);

    let first = uploader.next().unwrap();
    tokio::time::sleep(DELIVERY_RETRY).await;
    assert_eq!(uploader.next(), None, "it may be waiting its turn");
    uploader.unstored(first.number - 1);
    assert_eq!(uploader.next(), None, "word of another try says nothing of this one");

    uploader.unstored(first.number);
    let second = uploader.next().unwrap();
    assert_eq!((second.number, second.latest), (first.number + 1, first.latest));
}

#[tokio::test]
async fn numbers_go_on_across_restarts_and_current_state_comes_first() {
    let dir = tempfile::tempdir().unwrap();
    let store = SpoolStore::open(dir.path(), 1).unwrap();
    fill(&spool(&store, u64::MAX), 100).await;
    let restarted = spool(&store, u64::MAX);
    fill(&restarted, 100).await;

    let mut sink = Sink::default();
    sink.drain(&restarted);
    assert_eq!(sink.stored, Vec::from_iter(1..=200));
    assert_eq!((sink.lost, sink.marks.len()), (0, 2));
    assert_eq!(sink.states, [(0, 200)]);
}

#[tokio::test]
async fn a_mark_that_went_back_is_rewound_to() {
    let dir = tempfile::tempdir().unwrap();
    let spool = spool(&SpoolStore::open(dir.path(), 1).unwrap(), u64::MAX);
    let mut sink = Sink::default();
    fill(&spool, 50).await;
    sink.drain(&spool);

    sink.stored.truncate(20);
    sink.marks.values_mut().for_each(|mark| *mark = 20);
    sink.drain(&spool);
    assert_eq!((sink.stored, sink.lost), (Vec::from_iter(1..=50), 0));
}

#[tokio::test]
async fn past_the_cap_the_oldest_go_and_are_counted() {
    const CAP: u64 = 4 * 1024 * 1024;
    let dir = tempfile::tempdir().unwrap();
    let spool = spool(&SpoolStore::open(dir.path(), 1).unwrap(), CAP);
    fill(&spool, 12_000).await;

    let mut sink = Sink::default();
    sink.drain(&spool);
    assert!(sink.lost > 0 && sink.stored.len() > 3_700);
    assert_eq!(sink.stored, Vec::from_iter(sink.lost + 1..=12_000));
    assert!(file_size(dir.path()) <= CAP, "the file has {} bytes", file_size(dir.path()));
}

/// A copy of a directory, as a crash would leave it.
fn copy_of(dir: &Path) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for name in [file::FILE, tally::FILE] {
        fs::copy(dir.join(name), copy.path().join(name)).unwrap();
    }
    copy
}

async fn directory_with(count: usize) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    let spool = spool(&SpoolStore::open(dir.path(), 1).unwrap(), u64::MAX);
    spool.note_welcome();
    fill(&spool, count).await;
    copy_of(dir.path())
}

fn drained(spool: &Arc<Spool>) -> Sink {
    let mut sink = Sink::default();
    sink.drain(spool);
    sink
}

#[tokio::test]
async fn a_clone_takes_its_own_results_to_its_new_name_and_no_others() {
    let mut dir = directory_with(10).await;
    for _restart in 0..2 {
        let clone = spool(&SpoolStore::open(dir.path(), 1).unwrap(), u64::MAX);
        fill(&clone, 3).await;
        clone.note_refusal();
        dir = copy_of(dir.path());
    }

    let (store, name) = (SpoolStore::open(dir.path(), 1).unwrap(), "web-02".parse().unwrap());
    store.inherit(&name);
    let renamed = Arc::new(Spool::open(store.clone(), name, u64::MAX));
    fill(&renamed, 1).await;
    let sink = drained(&renamed);
    assert_eq!((sink.stored, sink.lost), (Vec::from_iter(11..=17), 0));
    assert_eq!(drained(&spool(&store, u64::MAX)).stored, Vec::from_iter(1..=10));
}

#[tokio::test]
async fn whatever_the_damage_each_result_is_delivered_or_counted() {
    /// Each with the fewest results that it must leave.
    type Damage = (fn(&mut Vec<u8>), usize);
    let damages: [Damage; 6] = [
        (Vec::clear, 0),
        (|bytes| bytes.truncate(100), 0),
        (|bytes| bytes.truncate(bytes.len() - 1), 290),
        (|bytes| bytes[..512].fill(0xa5), 300),
        (|bytes| bytes[4096..].fill(0), 0),
        (|bytes| garble(bytes, br#"{"seq":150,"#), 250),
    ];
    let whole = directory_with(300).await;
    for (number, (damage, fewest)) in damages.into_iter().enumerate() {
        let dir = copy_of(whole.path());
        let mut bytes = fs::read(dir.path().join(file::FILE)).unwrap();
        damage(&mut bytes);
        fs::write(dir.path().join(file::FILE), &bytes).unwrap();

        let spool = spool(&SpoolStore::open(dir.path(), 1).unwrap(), u64::MAX);
        fill(&spool, 5).await;
        let sink = drained(&spool);
        assert_eq!(sink.stored.len() as u64 + sink.lost, 305, "damage {number}");
        assert!(sink.stored.len() >= fewest + 5, "damage {number} left {}", sink.stored.len());
        assert!(sink.stored.ends_with(&[301, 302, 303, 304, 305]), "damage {number}");
    }
}

#[tokio::test]
async fn a_result_that_was_altered_is_dropped_and_not_rescued() {
    // redb mends damage to its last commit by going back to the one before, so another must follow.
    let dir = directory_with(9).await;
    fill(&spool(&SpoolStore::open(dir.path(), 1).unwrap(), u64::MAX), 1).await;
    let dir = copy_of(dir.path());
    let mut bytes = fs::read(dir.path().join(file::FILE)).unwrap();
    let (before, after) = (br#"{"seq":7,"check":"c""#, br#"{"seq":7,"check":"d""#);
    for start in 0..bytes.len() {
        if bytes[start..].starts_with(before) {
            bytes[start..][..after.len()].copy_from_slice(after);
        }
    }
    fs::write(dir.path().join(file::FILE), bytes).unwrap();

    let sink = drained(&spool(&SpoolStore::open(dir.path(), 1).unwrap(), u64::MAX));
    assert_eq!((sink.stored, sink.lost), (vec![1, 2, 3, 4, 5, 6, 8, 9, 10], 1));
}

/// Overwrites each page that holds `text`.
fn garble(bytes: &mut [u8], text: &[u8]) {
    for page in bytes.chunks_mut(4096) {
        if page.windows(text.len()).any(|window| window == text) {
            page[2..].fill(0xff);
        }
    }
}

#[tokio::test]
async fn a_loss_of_unknown_size_still_shows() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join(file::FILE), "not a spool").unwrap();
    assert_eq!(drained(&spool(&SpoolStore::open(dir.path(), 1).unwrap(), u64::MAX)).lost, 1);
    assert_eq!(fs::read(dir.path().join("spool.redb.damaged")).unwrap(), b"not a spool");
}

#[tokio::test]
async fn damage_under_a_running_agent_costs_only_what_it_hit() {
    let dir = tempfile::tempdir().unwrap();
    let spool = spool(&SpoolStore::open(dir.path(), 1).unwrap(), u64::MAX);
    // More than redb's cache holds, so that the oldest are read from the disk.
    fill(&spool, 5_000).await;
    let mut bytes = fs::read(dir.path().join(file::FILE)).unwrap();
    garble(&mut bytes, br#"{"seq":150,"#);
    fs::write(dir.path().join(file::FILE), bytes).unwrap();

    let (mut sink, mut uploader) = (Sink::default(), Uploader::new(spool));
    while !uploader.is_done() {
        uploader.ready().await;
        sink.take_from(&mut uploader);
    }
    assert_eq!(sink.stored.len() as u64 + sink.lost, 5_000);
    assert!((1..50).contains(&sink.lost), "{} were lost", sink.lost);
}

#[tokio::test]
async fn a_result_that_cannot_be_read_or_sent_holds_up_no_other() {
    let dir = directory_with(10).await;
    let huge = Observation::new(CheckStatus::Ok, "x".repeat(roost_link::LARGEST_FRAME));
    let huge =
        CheckResult { seq: 5, check: "c".parse().unwrap(), at: Time::default(), observation: huge };
    let huge = serde_json::to_vec(&huge).unwrap();
    let database = redb::Database::open(dir.path().join(file::FILE)).unwrap();
    let (transaction, name) = (database.begin_write().unwrap(), "web-01".parse().unwrap());
    let mut table =
        transaction.open_table(tables::results_table(&tables::table_name(&name))).unwrap();
    for (seq, json) in [(1, &b"{"[..]), (4, br#"{"seq":4}"#), (5, &huge), (10, b"")] {
        table.insert(seq, json).unwrap();
    }
    drop(table);
    transaction.commit().unwrap();
    drop(database);

    let sink = drained(&spool(&SpoolStore::open(dir.path(), 1).unwrap(), u64::MAX));
    assert_eq!((sink.stored, sink.lost), (vec![2, 3, 6, 7, 8, 9], 4));
}

#[test]
fn results_that_cannot_be_written_are_a_loss_that_spares_those_that_were() {
    let mut contents = Contents::default();
    contents.begin_stream();
    contents.extend(5);
    contents.extend_lost(2);
    contents.extend_lost(1);
    contents.extend(4);

    let held: Vec<_> =
        contents.streams.iter().map(|stream| (stream.first, stream.oldest, stream.last)).collect();
    assert_eq!(held, [(1, 1, 5), (6, 9, 12)]);
}

#[tokio::test]
async fn the_wait_for_delivery_ends_only_once_a_server_has_stored_everything() {
    use futures::FutureExt;

    let dir = tempfile::tempdir().unwrap();
    let spool = spool(&SpoolStore::open(dir.path(), 1).unwrap(), u64::MAX);
    assert!(spool.until_stored().now_or_never().is_some());
    fill(&spool, 100).await;
    assert!(spool.until_stored().now_or_never().is_none());
    Sink::default().drain(&spool);
    assert!(spool.until_stored().now_or_never().is_some());
}
