use std::path::Path;
use std::sync::Arc;

use roost_engine::delivery::{Holding, accept};
use roost_link::{DELIVERY_RETRY, Receipt};

use roost_engine::trend::Recent;
use roost_model::CheckStatus;

use super::*;

fn spool(vault: &Vault, cap: u64) -> Arc<Spool> {
    Arc::new(Spool::open(vault.clone(), "web-01".parse().unwrap(), cap).unwrap())
}

async fn fill(spool: &Spool, count: usize) {
    let (runs, queue) = mpsc::channel(64);
    let producing = async move {
        for _ in 0..count {
            let observation = Observation::new(CheckStatus::Ok, "x".repeat(150));
            runs.send(Run {
                check: "c".parse().unwrap(),
                at: Time::default(),
                began: Instant::now(),
                trend: Recent::default().record(observation.status),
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
        let mut courier = Courier::new(Arc::clone(spool));
        while let Some(delivery) = courier.next() {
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
            courier.acknowledged(Receipt { number: delivery.number, marks });
        }
        assert!(courier.is_done());
    }
}

fn file_size(dir: &Path) -> u64 {
    std::fs::metadata(dir.join(vault::FILE)).unwrap().len()
}

#[tokio::test]
async fn a_delivery_is_soon_made_again_only_if_the_server_let_it_go() {
    let dir = tempfile::tempdir().unwrap();
    let spool = spool(&Vault::open(dir.path(), 1).unwrap(), u64::MAX);
    fill(&spool, 3).await;
    let mut courier = Courier::new(spool);

    let first = courier.next().unwrap();
    tokio::time::sleep(DELIVERY_RETRY).await;
    assert_eq!(courier.next(), None, "it may be waiting its turn");
    courier.unstored(first.number - 1);
    assert_eq!(courier.next(), None, "word of another try says nothing of this one");

    courier.unstored(first.number);
    let second = courier.next().unwrap();
    assert_eq!((second.number, second.latest), (first.number + 1, first.latest));
}

#[tokio::test]
async fn numbers_go_on_across_restarts_and_current_state_comes_first() {
    let dir = tempfile::tempdir().unwrap();
    let vault = Vault::open(dir.path(), 1).unwrap();
    fill(&spool(&vault, u64::MAX), 100).await;
    let restarted = spool(&vault, u64::MAX);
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
    let spool = spool(&Vault::open(dir.path(), 1).unwrap(), u64::MAX);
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
    let spool = spool(&Vault::open(dir.path(), 1).unwrap(), CAP);
    fill(&spool, 12_000).await;

    let mut sink = Sink::default();
    sink.drain(&spool);
    assert!(sink.lost > 0 && sink.stored.len() > 4_000);
    assert_eq!(sink.stored, Vec::from_iter(sink.lost + 1..=12_000));
    assert!(file_size(dir.path()) <= CAP, "the file has {} bytes", file_size(dir.path()));
}

#[tokio::test]
async fn what_a_clone_disowns_is_never_sent() {
    let dir = tempfile::tempdir().unwrap();
    let spool = spool(&Vault::open(dir.path(), 1).unwrap(), u64::MAX);
    fill(&spool, 10).await;
    spool.disown();

    let mut sink = Sink::default();
    sink.drain(&spool);
    assert_eq!((sink.stored.len(), sink.lost), (0, 10));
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
