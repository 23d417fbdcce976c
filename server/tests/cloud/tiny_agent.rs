//! `roost-agent` in a cloud. Its package's own tests have what needs no server.

use std::path::Path;

use roost_testkit::{Cloud, Process, Target, until};

use crate::results::assert_all_stored_once;
use crate::support::*;

test_on! { [sqlite]: a_host_moves_to_it_with_its_identity_and_its_spool }

async fn a_host_moves_to_it_with_its_identity_and_its_spool(cloud: Cloud) {
    let program = Path::new(ROOST).with_file_name("roost-agent");
    let tiny = |line: &str| Process::spawn(line, cloud.sandbox.command_of(&program, line));
    let (target, mut a) = (Target::start().await, cloud.server("a").await);
    let mut before = cloud.agent("web", &a).await;
    a.api.put_check("web", &http_check(&target)).await.unwrap();
    until("the check is saved", || cloud.sandbox.read("web/checks.json"), |it| it.contains("http"))
        .await;

    a.process.kill();
    target.is_probed(10).await;
    before.stop().await;
    cloud
        .sandbox
        .write("agent.toml", "name = 'web'\ndata-dir = 'web'\nlabel = { program = 'tiny' }");
    let _after = tiny("--config agent.toml");
    target.is_probed(10).await;

    a.restart().await;
    a.sees_agents(1, "with the new label", |it| it.server.is_some() && !it.labels.is_empty()).await;
    assert_eq!(a.api.events("kind:agents_enrolled").await.unwrap().len(), 1);
    assert_has(&tiny("failover --list --data-dir web").succeeds().await, "Current server: a");
    assert_all_stored_once(&a, &target).await;
}
