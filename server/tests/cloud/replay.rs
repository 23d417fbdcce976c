//! `GET topology?at=` gives the cloud as it was, and says what is not known.

use std::time::Duration;

use roost_model::{
    AgentState, Bands, Intent, Mode, Replay, Time, TimelineBands, Topology, UncertaintyKind,
};
use roost_testkit::{Cloud, Server, eventually, throughout};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite, postgres]:
    any_server_gives_each_moment_after_renames_removals_and_restarts,
    a_commit_that_left_no_diff_is_bounded_and_what_follows_is_right,
    a_quiet_cloud_writes_nothing_and_the_retention_keeps_the_present,
}

test_on! { [sqlite]: a_time_without_the_database_is_not_known }

/// Less what only heartbeats tell.
fn lasting(mut topology: Topology) -> Topology {
    for server in &mut topology.servers {
        (server.last_heartbeat, server.clock_offset_ms, server.results_per_second) = (None, 0, 0.0);
    }
    topology
}

async fn topology_at(server: &Server, at: Time) -> Topology {
    lasting(server.api.get(&format!("topology?at={at}")).await.unwrap())
}

/// The present, with a time at which it held. It is the same for a while before and after that time.
async fn moment(server: &Server) -> (Time, Topology) {
    let pause = || tokio::time::sleep(Duration::from_millis(150));
    let look = async || {
        let before = lasting(server.api.topology().await?);
        pause().await;
        let at = server.api.status().await?.now;
        pause().await;
        Ok::<_, roost_client::Error>((at, before, lasting(server.api.topology().await?)))
    };
    let (at, topology, _) =
        eventually("the cloud is still", look, |(_, one, other)| one == other).await;
    (at, topology)
}

async fn any_server_gives_each_moment_after_renames_removals_and_restarts(cloud: Cloud) {
    let [mut a, mut b] = cloud.servers(["a --group east", "b"]).await;
    let _agents = cloud.swarm("web --label env=prod", 4, &a).await;
    let first = a.sees_agents_home(4).await.remove(0).name;
    let mut moments = vec![moment(&a).await];

    a.api.set_mode("b", Intent::Maintenance).await.unwrap();
    a.sees_agents_on(4, "a").await;
    moments.push(moment(&a).await);
    // A setting may be a secret, so the change log lacks this commit.
    call(&a.api, "PATCH settings", json!({"agent_grace_ms": 1})).await.unwrap();
    call(&a.api, "PATCH groups/east", json!({"name": "west"})).await.unwrap();
    a.api.delete(&format!("agents/{first}")).await.unwrap();
    a.api.set_mode("b", Intent::Normal).await.unwrap();
    a.sees_agents_home(3).await;
    moments.push(moment(&a).await);

    // The time after a dead server's last heartbeat is in doubt, so one must follow the last moment.
    let has_beaten = |topology: &Topology| {
        topology.servers.iter().all(|it| it.last_heartbeat.is_some_and(|at| at > moments[2].0))
    };
    eventually("both servers beat again", || a.api.topology(), has_beaten).await;
    let all_down = a.api.status().await.unwrap().now + Duration::from_secs(2);
    b.process.kill();
    a.process.kill();
    tokio::time::sleep(Duration::from_secs(2)).await;
    b.restart().await;
    b.sees("a", Mode::Down).await;
    b.api.delete("servers/a").await.unwrap();

    for (at, then) in &moments {
        assert_eq!(topology_at(&b, *at).await, *then);
    }
    let dark = topology_at(&b, all_down).await;
    assert!(dark.servers.iter().all(|it| it.mode == Mode::Down && !it.master), "{dark:?}");
    assert!(dark.agents.iter().all(|it| it.state == AgentState::Down), "{dark:?}");
    let gap = &dark.uncertainty[0];
    assert!(
        gap.kind == UncertaintyKind::NoServer && gap.from <= all_down && all_down < gap.to,
        "{gap:?}"
    );

    let at = moments[0].0;
    let found: Value = b.api.get(&format!("topology/sets?at={at}&q=env%3Dprod")).await.unwrap();
    assert_eq!(found["sets"][0]["agents"].as_array().unwrap().len(), 4);
    let replay: Replay = b.api.get(&format!("replay?at={at}&agent={first}")).await.unwrap();
    assert_eq!(replay.agent.unwrap().failover_list.len(), 2);
    assert!(replay.previous.unwrap() < at && at < replay.next.unwrap());
    for (time, why) in [("1d+ago", "before the oldest record"), ("in+1h", "in the future")] {
        let refusal =
            assert_refused(b.api.get::<Value>(&format!("topology?at={time}")).await, 400, why);
        assert_has(&refusal.detail, "Replay reaches from 20");
    }
}

async fn a_commit_that_left_no_diff_is_bounded_and_what_follows_is_right(cloud: Cloud) {
    let a = cloud.server("a --group east").await;
    let (before, then) = moment(&a).await;
    // This is how a server of schema 7 renames a group.
    let rename = "BEGIN; UPDATE cloud SET revision = revision + 1; \
        UPDATE affinity_groups SET name = 'west', rev = (SELECT revision FROM cloud); COMMIT";
    cloud.database.session().await.run(rename).await;

    let path = format!("replay?at={before}");
    let noticed =
        eventually("it is recorded", || a.api.get::<Replay>(&path), |it| it.next.is_some());
    let noticed = noticed.await.next.unwrap();
    assert_eq!(topology_at(&a, noticed).await.groups[0].name, "west");
    let doubtful = topology_at(&a, noticed - Duration::from_millis(1)).await;
    let doubt = &doubtful.uncertainty[0];
    assert_eq!(
        (doubt.kind, doubt.to, &doubtful.groups),
        (UncertaintyKind::UntimedChanges, noticed, &then.groups)
    );
    assert!(
        doubt.from > a.api.server("a").await.unwrap().since,
        "the bound is when it last looked"
    );
}

async fn a_quiet_cloud_writes_nothing_and_the_retention_keeps_the_present(cloud: Cloud) {
    let a = cloud.server("a --group east").await;
    let _agents = cloud.swarm("web", 2, &a).await;
    a.sees_agents_home(2).await;
    let (early, then) = moment(&a).await;
    let mut session = cloud.database.session().await;
    let diffs = "SELECT COUNT(*) FROM diffs WHERE diff IS NOT NULL";
    let written = session.count(diffs).await.unwrap();
    let count = async || session.count(diffs).await;
    throughout(Duration::from_secs(1), "nothing is written", count, |it| *it == written).await;

    let brief = json!({"retention_ms": 200, "result_retention_ms": 200});
    call(&a.api, "PATCH settings", brief).await.unwrap();
    let old = "SELECT COUNT(*) FROM diffs WHERE revision < (SELECT MAX(revision) FROM snapshots) \
        OR (SELECT MAX(revision) FROM snapshots) = 0";
    eventually("old diffs are purged", async || session.count(old).await, |it| *it == 0).await;
    assert_eq!(session.count("SELECT COUNT(*) FROM snapshots").await.unwrap(), 1);
    assert_refused(
        a.api.get::<Value>(&format!("topology?at={early}")).await,
        400,
        "before the oldest",
    );
    call(&a.api, "PATCH settings", json!({"retention_ms": 60_000})).await.unwrap();
    assert_eq!(lasting(a.api.get("topology?at=now").await.unwrap()), then);
}

async fn a_time_without_the_database_is_not_known(cloud: Cloud) {
    let a = cloud.server("a").await;
    let stall = cloud.database.stall_writes().await;
    tokio::time::sleep(Duration::from_millis(4_200)).await;
    drop(stall);

    let bands = || a.api.get::<TimelineBands>("timeline/bands");
    let blackout =
        eventually("it is recorded", bands, |it| it.blackouts.len() == 1).await.blackouts[0];
    assert_eq!(a.api.get::<Bands>("bands").await.unwrap().blackouts, [blackout]);
    let doubt =
        topology_at(&a, blackout.began_at + Duration::from_secs(2)).await.uncertainty.remove(0);
    assert_eq!(
        (doubt.kind, doubt.from, doubt.to),
        (UncertaintyKind::Blackout, blackout.began_at, blackout.ended_at)
    );
    assert_eq!(topology_at(&a, blackout.ended_at).await.uncertainty, []);
}
