//! `roost failover`, and the list that an agent keeps on disk.

use std::time::Duration;

use roost_model::{Agent, Intent};
use roost_testkit::{Cloud, Process, Server, throughout, until};

test_on! { [sqlite, postgres]:
    the_list_is_on_disk_and_shown_running_or_stopped,
    check_tries_every_server,
    a_switch_holds_until_a_reset_or_a_failure,
}

/// An agent in the data directory `web`, whose primary is b.
async fn start(cloud: &Cloud) -> (Server, Server, Process) {
    let [a, b] = cloud.servers(["a", "b --group home"]).await;
    let token = cloud.token("agent --group home").await;
    let agent = cloud.agent(&format!("web --token {}", token.expose()), &a).await;
    a.sees_agents_on(1, "b").await;
    agent.logs("connected to b").await;
    (a, b, agent)
}

fn failover(cloud: &Cloud, flags: &str) -> Process {
    cloud.sandbox.run(&format!("failover --data-dir web {flags}"))
}

async fn the_list_is_on_disk_and_shown_running_or_stopped(cloud: Cloud) {
    let (a, b, mut agent) = start(&cloud).await;
    let line = |server: &Server| format!("127.0.0.1:{}/0", server.port);
    let on_disk = || cloud.sandbox.read("web/failover-list.dat");
    assert_eq!(on_disk(), format!("{}\n{}\n", line(&b), line(&a)));

    assert_eq!(
        failover(&cloud, "--list").succeeds().await,
        format!("1. b  {}  primary, current\n2. a  {}\nCurrent server: b\n", line(&b), line(&a))
    );

    let c = cloud.server("c").await;
    until("the file names c", on_disk, |file| file.contains(&line(&c))).await;
    agent.stop().await;
    let stopped = failover(&cloud, "--list").succeeds().await;
    assert!(
        stopped.contains(&line(&c)) && stopped.ends_with("stopped. Last server: b\n"),
        "{stopped}"
    );
    failover(&cloud, "--check").fails_with("no agent is running").await;
    cloud.sandbox.run("failover --list").fails_with("no agent has run").await;
    cloud.sandbox.run("leave").fails_with("--data-dir /var/lib/roost-agent").await;
}

async fn check_tries_every_server(cloud: Cloud) {
    let (a, _b, _agent) = start(&cloud).await;
    let before = a.api.agents().await.unwrap();
    assert_eq!(failover(&cloud, "--check").succeeds().await.matches("ok, ").count(), 2);

    a.api.set_mode("a", Intent::Maintenance).await.unwrap();

    let mut check = failover(&cloud, "--check");
    check.fails_with("1 of 2 servers").await;
    assert!(check.output().contains("failed: a is in maintenance"), "{}", check.output());
    assert_eq!(a.api.agents().await.unwrap(), before, "a check leaves the link alone");
}

async fn a_switch_holds_until_a_reset_or_a_failure(cloud: Cloud) {
    let (mut a, b, _agent) = start(&cloud).await;
    let is_pinned = |agent: &Agent| agent.pinned && agent.server == "a".parse().ok();
    failover(&cloud, "--switch z").fails_with("z is not on this agent's list").await;

    failover(&cloud, "--switch a").succeeds().await;
    b.sees_agents(1, "pinned to a", is_pinned).await;
    throughout(Duration::from_secs(1), "it stays", || b.api.agent("web"), is_pinned).await;

    assert_eq!(failover(&cloud, "--reset").succeeds().await, "Unpinned, and on b.\n");
    assert!(!b.sees_agents_home(1).await[0].pinned);

    failover(&cloud, &format!("--switch {}", a.port.address())).succeeds().await;
    b.sees_agents(1, "pinned to a", is_pinned).await;
    a.process.kill();
    assert!(!b.sees_agents_home(1).await[0].pinned);
}
