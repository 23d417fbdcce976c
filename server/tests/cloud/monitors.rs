//! Checks that run on exactly one server.

use std::time::{Duration, Instant};

use roost_model::CheckStatus::{Critical, Ok, Unknown};
use roost_model::{
    Check, CheckSpec, CheckStatus, Command, Intent, MonitorChange, RunRequest, RunsOn,
};
use roost_testkit::{Cloud, Server, Target, eventually, throughout};

use crate::support::*;

test_on! { [sqlite, postgres]:
    three_servers_probe_at_the_rate_of_one_and_announce_only_changes,
    a_monitor_is_unknown_from_its_owner_s_death_until_its_successor_has_probed,
    a_deposed_owner_announces_nothing,
    monitors_are_spread_over_normal_servers_and_prefer_their_group,
}

fn monitor(target: &Target, interval_ms: u64) -> CheckSpec {
    CheckSpec { runs_on: RunsOn::Cloud, interval_ms, ..http_check(target) }
}

async fn until_it_is(server: &Server, owner: &str, status: CheckStatus) -> Check {
    let is_so = |check: &Check| {
        check.status == status && check.owner.as_ref().is_some_and(|name| *name == owner)
    };
    eventually(
        &format!("{} sees it {status} on {owner}", server.name),
        || server.api.check("db"),
        is_so,
    )
    .await
}

/// Each change, oldest first, as `owner status`.
async fn history(server: &Server) -> Vec<String> {
    let changes: Vec<MonitorChange> = server.api.all("checks/db/history").await.unwrap();
    changes
        .iter()
        .rev()
        .map(|change| format!("{} {}", change.owner.as_ref().unwrap(), change.status))
        .collect()
}

async fn three_servers_probe_at_the_rate_of_one_and_announce_only_changes(cloud: Cloud) {
    let target = Target::start().await;
    let servers = cloud.servers(["a", "b", "c"]).await;
    let started = Instant::now();
    servers[2].api.put_check("db", &monitor(&target, 100)).await.unwrap();
    target.is_probed(25).await;
    let (probes, intervals) = (target.requests() as u128, started.elapsed().as_millis() / 100);
    assert!(probes <= intervals + 1, "{probes} probes in {intervals} intervals");

    target.answer_with(503);
    for server in &servers {
        assert!(until_it_is(server, "a", Critical).await.output.unwrap().contains("503"));
    }
    target.is_probed(5).await;
    assert_eq!(history(&servers[1]).await, ["a unknown", "a ok", "a critical"]);

    servers[0].api.delete("checks/db").await.unwrap();
    let silence = async || {
        let before = target.requests();
        tokio::time::sleep(Duration::from_secs(1)).await;
        Result::<_, ()>::Ok(target.requests() - before)
    };
    eventually("the probing stops", silence, |probes| *probes == 0).await;
}

async fn a_monitor_is_unknown_from_its_owner_s_death_until_its_successor_has_probed(cloud: Cloud) {
    let target = Target::start().await;
    let [mut a, b] = cloud.servers(["a", "b"]).await;
    b.api.put_check("db", &monitor(&target, 86_400_000)).await.unwrap();
    let first = until_it_is(&b, "a", Ok).await;

    target.hang();
    a.process.kill();
    let orphaned = until_it_is(&b, "b", Unknown).await;
    assert!(orphaned.epoch > first.epoch && orphaned.output.unwrap().contains("a is down"));
    target.answer_with(200);
    until_it_is(&b, "b", Ok).await;
    assert_eq!(target.requests(), 2, "each owner probed at once, and once");

    target.answer_with(500);
    let sent: Command = b.api.post("checks/db/run", &RunRequest::default()).await.unwrap();
    let path = format!("commands/{}", sent.summary.id);
    let command = eventually(
        "its owner replies",
        || b.api.get(&path),
        |command: &Command| command.summary.done,
    )
    .await;
    assert_eq!(
        (command.replies[0].responder(), command.replies[0].observation.status),
        ("b", Critical)
    );
    until_it_is(&b, "b", Critical).await;
    assert_eq!(history(&b).await, ["a unknown", "a ok", "b unknown", "b ok", "b critical"]);
}

async fn a_deposed_owner_announces_nothing(cloud: Cloud) {
    let target = Target::start().await;
    let [mut a, b] = cloud.servers(["a --lease 2s", "b --lease 2s"]).await;
    target.hang();
    b.api.put_check("db", &monitor(&target, 86_400_000)).await.unwrap();
    roost_testkit::until("a is in mid-probe", || target.requests(), |seen| *seen == 1).await;

    // The frozen owner is left with bad news in its socket, which is old by the time that it resumes.
    cloud.freeze(&mut a).await;
    target.answer_with(500);
    until_it_is(&b, "b", Critical).await;
    target.answer_with(200);
    b.api.post::<Command>("checks/db/run", &RunRequest::default()).await.unwrap();
    until_it_is(&b, "b", Ok).await;
    a.process.resume();

    b.sees("a", roost_model::Mode::Normal).await;
    throughout(
        Duration::from_secs(1),
        "it stays ok",
        || b.api.check("db"),
        |check| check.status == Ok,
    )
    .await;
    assert_eq!(history(&b).await, ["a unknown", "b unknown", "b critical", "b ok"]);
}

async fn monitors_are_spread_over_normal_servers_and_prefer_their_group(cloud: Cloud) {
    let target = Target::start().await;
    let [a, _b, _c] = cloud.servers(["a", "b", "c --group west"]).await;
    let western = CheckSpec { group: "west".parse().ok(), ..monitor(&target, 60_000) };
    a.api.put_check("db", &western).await.unwrap();
    for name in ["m1", "m2", "m3", "m4", "m5"] {
        a.api.put_check(name, &monitor(&target, 60_000)).await.unwrap();
    }
    let owners = async || {
        let checks: Vec<Check> = a.api.all("checks").await.unwrap();
        let mut owners: Vec<_> =
            checks.into_iter().map(|check| check.owner.unwrap().to_string()).collect();
        owners.sort();
        owners.concat()
    };
    assert_eq!(owners().await, "aabbcc");
    until_it_is(&a, "c", Ok).await;

    a.api.set_mode("c", Intent::Maintenance).await.unwrap();
    assert_eq!(owners().await, "aaabbb");
    a.api.set_mode("c", Intent::Normal).await.unwrap();
    assert_eq!(owners().await, "aabbcc");
    until_it_is(&a, "c", Ok).await;
}
