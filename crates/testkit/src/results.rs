//! The results that a database holds, whichever of its tables they are in.

use roost_model::Time;
use roost_store::{Schema, Store, chunks};

use crate::database::Database;

/// One result, with the columns that the table `results` has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredResult {
    pub agent: String,
    pub check: String,
    pub stream: i64,
    pub seq: u64,
    pub at: i64,
    pub status: String,
    pub output: String,
    /// As JSON.
    pub metrics: String,
    pub stored_at: i64,
}

impl Database {
    /// In no order. One that was stored twice is here twice.
    pub async fn stored_results(&self) -> Vec<StoredResult> {
        let store = Store::open_with(&self.url.parse().unwrap(), 0, Schema::Any).await.unwrap();
        let (ever, mut all) = (Time::from_millis(0)..=Time::from_millis(i64::MAX), Vec::new());
        let scan = chunks::scan(&store, ever, |row| {
            all.push(StoredResult {
                agent: row.agent.to_string(),
                check: row.check_name.to_string(),
                stream: row.stream,
                seq: row.seq,
                at: row.at.millis(),
                status: row.status.to_string(),
                output: row.output,
                metrics: serde_json::to_string(&row.metrics).unwrap(),
                stored_at: row.stored_at.millis(),
            });
        });
        scan.await.unwrap();
        store.close().await;
        all
    }

    /// How many [`Self::stored_results`] there are, without reading them.
    pub async fn count_results(&self) -> i64 {
        let count = "SELECT CAST(SUM(n) AS BIGINT) FROM (SELECT COUNT(*) AS n FROM results \
                     UNION ALL SELECT SUM(result_count) FROM fresh_results \
                     UNION ALL SELECT SUM(result_count) FROM packed_results) counts";
        self.session().await.count(count).await.unwrap()
    }
}
