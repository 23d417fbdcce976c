//! Kills servers under a fleet, and times how soon their agents are elsewhere.

use std::time::{Duration, Instant};

use sqlx::{AnyConnection, Connection};
use tokio::time::sleep;

use crate::fleet::{Fleet, wait};
use crate::table::Goal::{self, AtMost, None};

pub const MOST_HAVE_MOVED: &str = "after kill -9, 99% of its agents are recorded elsewhere";

/// Counts moves as they are committed. A look reads only the new ones, so that it costs the machine little.
pub struct Moves {
    database: AnyConnection,
    /// A pattern for the server that was left.
    origin: String,
    revision: i64,
    count: usize,
}

impl Moves {
    pub async fn from_now_on(fleet: &Fleet) -> Self {
        let database = AnyConnection::connect(&fleet.cloud.database.url).await.unwrap();
        let revision = fleet.count("SELECT COALESCE(MAX(rev), 0) FROM moves").await;
        Self { database, origin: "%".to_owned(), revision, count: 0 }
    }

    fn only_from(self, server: &str) -> Self {
        Self { origin: server.to_owned(), ..self }
    }

    /// The seconds within which 99% had reached another server, as the agents themselves reported.
    async fn usual_gap(&mut self, after_revision: i64) -> f64 {
        let gap = "SELECT PERCENTILE_DISC(0.99) WITHIN GROUP (ORDER BY gap_ms) \
                   FROM moves WHERE rev > $1 AND from_server LIKE $2";
        let gap = sqlx::query_scalar(gap).bind(after_revision).bind(self.origin.clone());
        let gap_ms: i64 = gap.fetch_one(&mut self.database).await.unwrap();
        gap_ms as f64 / 1e3
    }

    pub async fn count(&mut self) -> usize {
        let new = "SELECT COUNT(*) FILTER (WHERE from_server LIKE $2), COALESCE(MAX(rev), $1) \
                   FROM moves WHERE rev > $1";
        let new = sqlx::query_as(new).bind(self.revision).bind(self.origin.clone());
        let (count, revision): (i64, i64) = new.fetch_one(&mut self.database).await.unwrap();
        (self.count, self.revision) = (self.count + count as usize, revision);
        self.count
    }
}

/// Begins with the master, gives each round's times, and returns the most agents that a victim held.
/// An agent counts as moved once its new link is committed to the database.
pub async fn kill_servers(fleet: &mut Fleet, rounds: usize, goal: Goal) -> usize {
    if rounds == 0 {
        return 0;
    }
    let (table, mut most_held) = (fleet.table, 0);
    let earlier_verdicts = fleet.verdicts().await;
    for round in 0..rounds {
        if round > 0 {
            fleet.all_are_home().await;
            // The larger the fleet, the longer its servers are busy with the way home.
            sleep(Duration::from_millis(2_000.max(table.agents as u64 / 5))).await;
        }
        let place = round % fleet.servers.len();
        let mut moves = Moves::from_now_on(fleet).await.only_from(&fleet.servers[place].name);
        let victim = &mut fleet.servers[place];
        let held = victim.api.server(&victim.name).await.unwrap().agent_count;
        most_held = held.max(most_held);
        let (began, revision) = (Instant::now(), moves.revision);
        victim.process.kill();
        for (percent, what, goal) in [(99, MOST_HAVE_MOVED, goal), (100, "all of them are", None)] {
            let have_moved = async || moves.count().await * 100 >= held * percent;
            wait("its agents have moved", Duration::from_millis(40), have_moved).await;
            table.figure(what, goal, began.elapsed().as_secs_f64(), "s");
        }
        let gap = moves.usual_gap(revision).await;
        table.figure("99% had reached another server after", None, gap, "s");
        victim.restart().await;
    }
    let wrongly = fleet.verdicts().await.saturating_sub(earlier_verdicts + rounds);
    table.figure("others judged dead", AtMost(0.0), wrongly as f64, "servers");
    most_held
}
