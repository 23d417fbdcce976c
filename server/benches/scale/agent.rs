//! What one real agent costs its host.

use std::time::{Duration, Instant};

use roost_model::{CheckKind, CheckSpec};
use tokio::time::sleep;

use crate::Options;
use crate::fleet::{INTERVAL, new_cloud};
use crate::table::Goal::{AtMost, None};
use crate::table::Table;

pub async fn measure(options: &Options) {
    let (table, cloud) = (Table { scenario: "agent", agents: 1 }, new_cloud(options).await);
    let server = cloud.server("a").await;
    let interval_ms = roost_model::millis(INTERVAL);
    let host = CheckSpec { kind: CheckKind::Host, interval_ms, ..CheckSpec::default() };
    server.api.put_check("host", &host).await.unwrap();
    let agent = cloud.agent("web", &server).await;
    server.sees_agents_home(1).await;
    sleep(Duration::from_secs(2)).await;

    let (before, began) = (agent.usage(), Instant::now());
    sleep(3 * INTERVAL).await;
    let (after, span) = (agent.usage(), began.elapsed());
    assert!(server.api.results("web", "host").await.unwrap().len() >= 3);
    table.figure("resident", AtMost(12.0), after.resident_kib / 1024.0, "MiB");
    table.figure("of that, not the binary's own pages", None, after.anonymous_kib / 1024.0, "MiB");
    table.figure("CPU", AtMost(0.5), after.cpu_since(before, span), "% of a core");
}
