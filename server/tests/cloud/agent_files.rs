//! Whatever a crash or a full disk does to an agent's files, it runs, and counts what it lost.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use roost_model::{AlertKind, DeliveryLedger};
use roost_testkit::{Cloud, Process, Server, Target, eventually};

use crate::support::*;

test_on! { [sqlite]:
    an_agent_whose_files_are_all_emptied_runs_and_counts_its_loss,
    a_swarm_outlives_its_spool,
    on_a_full_disk_it_runs_and_counts_what_it_cannot_keep,
    with_no_identity_and_no_token_it_says_what_to_do,
}

/// Has agents spool results that no server has heard of, and stops them.
async fn spool_a_backlog(server: &mut Server, agents: &mut Process, target: &Target) {
    server.api.put_check("web", &http_check(target)).await.unwrap();
    target.is_probed(10).await;
    server.process.kill();
    target.is_probed(20).await;
    agents.stop().await;
    server.restart().await;
}

/// Demands that every probe comes to be stored or counted as dropped, and that each agent's loss is an alert.
async fn assert_loss_is_counted(server: &Server, target: &Target, agents: usize) {
    let agents = server.sees_agents_home(agents).await;
    target.is_probed(5).await;
    server.api.delete("checks/web").await.unwrap();
    let count = async || {
        let mut counted = 0;
        for agent in &agents {
            let DeliveryLedger { stored, dropped, .. } =
                server.api.ledger(agent.name.as_str()).await?;
            counted += (stored + dropped) as usize;
        }
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        Ok::<_, roost_client::Error>((counted, target.requests()))
    };
    eventually("every probe is counted", count, |(counted, probed)| counted == probed).await;
    eventually(
        "the loss is an alert",
        || open_alerts(server),
        |open| {
            open.iter().filter(|it| it.subject.kind == AlertKind::ResultsDropped).count()
                == agents.len()
        },
    )
    .await;
}

async fn an_agent_whose_files_are_all_emptied_runs_and_counts_its_loss(cloud: Cloud) {
    let (target, mut a) = (Target::start().await, cloud.server("a").await);
    let mut agent = cloud.agent("web", &a).await;
    spool_a_backlog(&mut a, &mut agent, &target).await;

    let files = ["spool.redb", "identity.json", "checks.json", "standing.json"];
    for name in files.into_iter().chain(["failover-list.dat", ".tmpAb12Cd", "spool.redb.new"]) {
        cloud.sandbox.write(&format!("web/{name}"), "");
    }
    agent.command.env_remove("ROOST_TOKEN");
    agent.restart();

    assert_loss_is_counted(&a, &target, 1).await;
    agent.stop().await;
    assert!(files.iter().all(|name| cloud.sandbox.path(&format!("web/{name}.damaged")).exists()));
    assert!(!cloud.sandbox.path("web/.tmpAb12Cd").exists());
    for entry in fs::read_dir(cloud.sandbox.path("web")).unwrap().map(Result::unwrap) {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
}

async fn a_swarm_outlives_its_spool(cloud: Cloud) {
    let (target, mut a) = (Target::start().await, cloud.server("a").await);
    let mut swarm = cloud.swarm("web", 3, &a).await;
    a.sees_agents_home(3).await;
    spool_a_backlog(&mut a, &mut swarm, &target).await;

    cloud.sandbox.write("web/spool.redb", [0xa5; 10_000]);
    cloud.sandbox.write("web/web-0002/identity.json", "{\"name\":");
    swarm.restart();

    assert_loss_is_counted(&a, &target, 3).await;
}

async fn on_a_full_disk_it_runs_and_counts_what_it_cannot_keep(cloud: Cloud) {
    let (target, mut a) = (Target::start().await, cloud.server("a").await);
    let mut agent = cloud.agent("web", &a).await;
    spool_a_backlog(&mut a, &mut agent, &target).await;

    // As on a full disk, a file can be rewritten within its first block, and no further.
    let roost = cloud.sandbox.command("agent --name web --data-dir web");
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap "" XFSZ; ulimit -f 8; exec "$@""#, "sh", ROOST]);
    limited.args(roost.get_args()).env_clear().current_dir(cloud.sandbox.path(""));
    let mut starved = Process::spawn("web on a full disk", limited);
    starved.logs("results are being lost").await;
    eventually("its loss shows", || a.api.ledger("web"), |ledger| ledger.dropped > 5).await;
    a.process.kill();
    target.is_probed(5).await;
    starved.stop().await;

    a.restart().await;
    agent.restart();
    assert_loss_is_counted(&a, &target, 1).await;
    let results = a.api.results("web", "web").await.unwrap();
    assert!((1..=25).all(|seq| results.iter().any(|it| it.seq == seq)), "the backlog was kept");
}

async fn with_no_identity_and_no_token_it_says_what_to_do(cloud: Cloud) {
    cloud.sandbox.write("web/identity.json", "");
    let mut agent = cloud.run("agent --name web --data-dir web");
    agent.fails_with("web/identity.json is damaged").await;
    assert_has(&agent.log(), "with --server and --token");
}
