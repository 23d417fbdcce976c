//! What is recorded of the past: failover reports, bands of state, and how long they are kept.

use std::time::{Duration, Instant};

use roost_model::{Bands, EventKind, FailoverCause, Intent, Mode, Move};
use roost_testkit::{Cloud, eventually};

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_failover_explains_itself,
    repeated_crashes_are_flapping_and_lengthen_the_wait,
    a_band_shows_each_mode_and_who_caused_it,
    a_failover_counts_each_agent_once,
    a_new_master_purges_what_is_past_the_retention,
}

async fn a_failover_explains_itself(cloud: Cloud) {
    let [mut a, b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 6, &a).await;
    b.sees_agents_home(6).await;

    a.process.kill();
    let id = b.sees_master("b").await.term.unwrap().failover.unwrap();
    b.sees_agents_on(6, "b").await;

    let report = b.api.failover(id).await.unwrap();
    assert_eq!(report.headline, "a's process ended, and b became master.");
    let story = report.story.join(" ");
    for fact in [
        "b judged a dead",
        "last heartbeat",
        "without a master for at most",
        "3 agents: 3 went to b",
    ] {
        assert!(story.contains(fact), "{fact:?} is not in: {story}");
    }
    assert!(report.check_next[0].contains("a's log"));
    assert_eq!(
        (report.failover.cause, report.failover.flapping),
        (FailoverCause::ProcessGone, false)
    );
    assert_eq!(b.api.all::<Move>(&format!("moves?failover={id}")).await.unwrap().len(), 3);
}

async fn a_failover_counts_each_agent_once(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a", "b --lease 10m"]).await;
    let _agents = cloud.swarm("web", 6, &a).await;
    a.sees_agents_home(6).await;
    // A stall that ends before any verdict: its agents leave, and come home.
    cloud.freeze(&mut b).await;
    a.sees_agents_on(6, "a").await;
    b.process.resume();
    a.sees_agents_home(6).await;

    b.process.kill();
    a.sees_agents_on(6, "a").await;
    let failover =
        eventually("b is judged", || a.api.failovers(), |all| !all.is_empty()).await.remove(0);

    let story = a.api.failover(failover.id).await.unwrap().story.join(" ");
    assert_has(&story, "It had 3 agents: 3 went to a. None was");
    assert_eq!(
        a.api.all::<Move>(&format!("moves?failover={}", failover.id)).await.unwrap().len(),
        3
    );
}

async fn repeated_crashes_are_flapping_and_lengthen_the_wait(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a", "b --steady 1s"]).await;
    let mut last_start = Instant::now();

    for _ in 0..3 {
        b.process.kill();
        a.sees("b", Mode::Down).await;
        last_start = Instant::now();
        b.restart().await;
        a.sees("b", Mode::Normal).await;
    }

    let failovers = a.api.failovers().await.unwrap();
    let flags: Vec<_> = failovers.iter().map(|f| (f.repeats, f.flapping)).collect();
    assert_eq!(flags, [(3, true), (2, false), (1, false)]);
    eventually("b has proved steady", || a.api.server("b"), |b| !b.settling).await;
    assert!(last_start.elapsed() >= Duration::from_secs(4), "the wait was not doubled twice");
}

async fn a_band_shows_each_mode_and_who_caused_it(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a", "b"]).await;
    a.api.set_mode("b", Intent::Maintenance).await.unwrap();
    a.api.set_mode("b", Intent::Normal).await.unwrap();
    b.process.kill();
    a.sees("b", Mode::Down).await;

    for window in ["hour", "day", "week"] {
        let bands: Bands = a.api.get(&format!("bands?window={window}")).await.unwrap();
        let band = &bands.servers[1];
        let modes: Vec<_> = band.periods.iter().map(|period| period.mode).collect();
        assert_eq!(modes, [Mode::Normal, Mode::Maintenance, Mode::Normal, Mode::Down]);
        assert_eq!(
            Vec::from_iter(band.periods.iter().map(|it| it.planned)),
            [false, true, false, false]
        );
        assert!(band.periods.array_windows().all(|[one, next]| one.to == next.from));
        assert_eq!(band.periods[3].to, bands.to);
        let markers: Vec<_> = band.markers.iter().map(|m| (m.kind, m.actor.as_str())).collect();
        let kinds = [EventKind::MaintenanceStarted, EventKind::MaintenanceEnded];
        assert_eq!(markers, kinds.map(|kind| (kind, "admin")));
    }
}

async fn a_new_master_purges_what_is_past_the_retention(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b --retention 1ms --audit-retention 1ms"]).await;
    let _agents = cloud.swarm("web", 4, &a).await;
    let before = b.sees_agents_home(4).await;
    assert_eq!(a.api.events("kind:server_joined").await.unwrap().len(), 2);

    hand_over(&a, "b").await.unwrap();

    let old = || a.api.events("-kind:master_changed");
    eventually("old events are purged", old, Vec::is_empty).await;
    assert_eq!(a.api.all::<Move>("moves").await.unwrap(), []);
    assert_eq!(a.api.terms().await.unwrap()[0].epoch, 2, "the running term is no history");
    assert_eq!(a.api.agents().await.unwrap(), before);
}
