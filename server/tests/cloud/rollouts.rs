//! Rolling restarts of real servers, through the API and by `roost rollout`.

use roost_model::{Alert, Mode, MoveCause, Rollout, RolloutState, TermCause};
use roost_testkit::{Cloud, Process, Receiver, Server, Target, eventually, until};
use serde_json::json;

use crate::results::assert_all_stored_once;
use crate::support::*;

test_on! { [sqlite, postgres]: a_rollout_outlives_its_master_and_costs_no_link_no_result_and_no_page }

test_on! { [sqlite]: the_command_restarts_each_server_once_and_pauses_if_that_fails }

/// Waits until a server has its turn to restart, and names it. `None` is the end.
async fn next_due(through: &Server, id: i64, last: Option<&String>) -> Option<String> {
    let due = |it: &Rollout| it.waiting_for.as_ref().map(ToString::to_string);
    let is_news = |it: &Rollout| {
        it.state == RolloutState::Done || due(it).is_some_and(|it| Some(&it) != last)
    };
    let path = format!("rollouts/{id}");
    due(&eventually("a server is due, or all is done", || through.api.get(&path), is_news).await)
}

async fn a_rollout_outlives_its_master_and_costs_no_link_no_result_and_no_page(cloud: Cloud) {
    let mut servers = cloud.servers(["a", "b", "c"]).await;
    let (target, receiver) = (Target::start().await, Receiver::start().await);
    let _agents = cloud.swarm("web", 6, &servers[0]).await;
    servers[0].sees_agents_home(6).await;
    put(&servers[0], "rules/all", json!({"webhook": receiver.port.url()})).await;
    servers[0].api.put_check("web", &http_check(&target)).await.unwrap();

    let begun: Rollout = servers[1].api.post("rollouts", &json!({})).await.unwrap();
    assert_refused(call(&servers[2].api, "POST rollouts", json!({})).await, 409, "is under way");
    let mut order = Vec::new();
    while let Some(due) = next_due(&servers[0], begun.id, order.last()).await {
        let server = servers.iter_mut().find(|server| server.name == due).unwrap();
        server.sees(&due, Mode::Maintenance).await;
        if order.is_empty() {
            hand_over(server, "c").await.unwrap();
        }
        server.process.stop().await;
        server.restart().await;
        order.push(due);
    }
    assert_eq!(order, ["b", "a", "c"], "whoever is master goes last");

    let [a, ..] = &servers;
    assert_eq!(loads(a).await, [2, 2, 2]);
    assert_eq!(moves(a, MoveCause::Failover).await, []);
    assert_eq!(term_causes(a).await, [TermCause::First, TermCause::Handover, TermCause::Handover]);
    assert_all_stored_once(a, &target).await;
    assert_eq!(a.api.all::<Alert>("alerts").await.unwrap(), []);
    assert!(receiver.calls().is_empty());
    let listed: Vec<Rollout> = a.api.all("rollouts").await.unwrap();
    assert_eq!(
        listed.iter().map(|it| &*it.summary).collect::<Vec<_>>(),
        ["It restarted 3 of 3 servers."]
    );
}

async fn the_command_restarts_each_server_once_and_pauses_if_that_fails(cloud: Cloud) {
    let [mut a, mut b] = cloud.servers(["a", "b"]).await;
    let flags =
        format!("--server {} --token {}", a.port.url(), cloud.token("operator").await.expose());
    let rollout = |line: &str, restart: &str| {
        let mut command = cloud.sandbox.command(&format!("rollout {line} {flags}"));
        command.args(["--restart", restart]);
        Process::spawn("rollout", command)
    };

    rollout("", "exit 7").fails_with("the command that restarts b failed").await;
    assert_has(&cloud.sandbox.run(&format!("rollouts {flags}")).succeeds().await, "paused");

    let mut hung = rollout("--resume --timeout 2s", "exec sleep 600");
    assert_eq!(hung.ends().await.code(), Some(3));
    assert_has(&hung.log(), "Restarting b.");

    let mut resumed = rollout("--resume --json", "echo noise; echo {server} {address} >>asked");
    for server in [&mut b, &mut a] {
        let line = format!("{} 127.0.0.1\n", server.name);
        until("its restart is asked for", || cloud.sandbox.read("asked"), |it| it.ends_with(&line))
            .await;
        server.restart().await;
    }
    let report: Rollout = serde_json::from_str(&resumed.succeeds().await).unwrap();
    assert_eq!(report.state, RolloutState::Done);
    assert!(!resumed.log().contains("Restart it now"), "{}", resumed.log());
    assert_eq!(cloud.sandbox.read("asked"), "b 127.0.0.1\na 127.0.0.1\n");
    assert_has(
        &cloud.sandbox.run(&format!("versions {flags}")).succeeds().await,
        roost_model::VERSION,
    );
    cloud
        .sandbox
        .run(&format!("rollout --end {flags}"))
        .fails_with("no rollout is under way")
        .await;
}
