//! Whether SQLite's file stops growing at the retention, and its write-ahead log shrinks after a burst.

use std::time::{Duration, Instant};

use futures::future::join_all;
use roost_testkit::{Cloud, Wanted};
use serde_json::json;
use tokio::time::{interval, sleep};

use crate::Options;
use crate::fleet::change_settings;
use crate::sender::{Sender, flood};
use crate::table::Goal::{AtMost, None};
use crate::table::Table;

const SENDERS: usize = 500;
/// Each sender delivers one result this often.
const PACE: Duration = Duration::from_millis(500);
const BURST: Duration = Duration::from_secs(5);
const SMALL_LOG_MIB: f64 = 16.0;
/// A little longer than the master's pause between purges.
const TIME_TO_SHRINK: Duration = Duration::from_secs(70);

pub async fn measure(options: &Options) {
    let table = Table { scenario: "sqlite", agents: SENDERS };
    let cloud = Cloud::new(&options.binary, Wanted::Sqlite).await.at_default_settings();
    let server = cloud.server("a").await;
    let mib = |file: &str| {
        let bytes = std::fs::metadata(cloud.sandbox.path(file)).map_or(0, |it| it.len());
        bytes as f64 / 1_048_576.0
    };
    // By default each retention holds several rounds of packing and of purging, on whose order a peak depends.
    let retention = options.span_or(720) / 4;
    change_settings(&server, json!({"result_retention_ms": roost_model::millis(retention)})).await;
    let mut senders = Sender::attach(&cloud, &server, SENDERS).await;

    let (mut pace, mut peaks) = (interval(PACE), [0.0_f64; 4]);
    for (quarter, peak) in (1..).zip(&mut peaks) {
        let began = Instant::now();
        while began.elapsed() < retention {
            pace.tick().await;
            trickle(&mut senders).await;
            *peak = peak.max(mib("roost.db"));
        }
        table.figure(
            &format!("the file at its largest in retention {quarter}"),
            None,
            *peak,
            "MiB",
        );
    }
    // A result can wait a second retention for its purge, so the file is not full before the third.
    table.figure("the fourth, of the third", AtMost(105.0), 100.0 * peaks[3] / peaks[2], "%");

    // A reader, such as a backup, keeps the log from being used again. So its size at the end is its largest.
    let mut reader = cloud.database.session().await;
    reader.run("BEGIN; SELECT COUNT(*) FROM agents").await;
    table.figure("a burst is stored at", None, flood(&mut senders, BURST).await, "a second");
    table.figure("the log in that burst, beside a reader", None, mib("roost.db-wal"), "MiB");
    drop(reader);
    let ended = Instant::now();
    while mib("roost.db-wal") > SMALL_LOG_MIB && ended.elapsed() < TIME_TO_SHRINK {
        sleep(PACE).await;
        trickle(&mut senders).await;
    }
    table.figure("the log afterwards", AtMost(SMALL_LOG_MIB), mib("roost.db-wal"), "MiB");
    table.figure("which was after", None, ended.elapsed().as_secs_f64(), "s");
}

async fn trickle(senders: &mut [Sender]) {
    join_all(senders.iter_mut().map(|sender| sender.deliver(1))).await;
}
