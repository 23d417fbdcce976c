//! The commands that do what the console does.

use roost_model::{Agent, Drill, DrillState, Event, Mode};
use roost_testkit::{Cloud, Port, Terminal, eventually, until};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite]:
    lists_are_tables_or_json_and_the_exit_code_tells,
    named_things_are_set_listed_and_deleted,
    tokens_users_and_servers_are_removed,
    a_drain_is_waited_for,
    a_wait_goes_on_through_another_server,
    a_failover_is_listed_alerted_and_explained,
}

/// Each line, with one space between its words.
fn lines(table: &str) -> Vec<String> {
    table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

async fn lists_are_tables_or_json_and_the_exit_code_tells(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a --group east", "b --group west"]).await;
    let token = cloud.token("agent --group east").await;
    let _agents = cloud.swarm(&format!("web --token {}", token.expose()), 2, &a).await;
    a.sees_agents_home(2).await;
    let check = json!({"kind": "host", "interval_ms": 60_000, "query": "nobody"});
    call(&a.api, "PUT checks/load", check).await.unwrap();
    let shell = cloud.terminal(&a).await;

    assert_has(&shell.says("status").await, "2 home, 0 away");
    assert_eq!(
        lines(&shell.says("groups").await),
        ["NAME AGENTS SERVERS RULE", "east 2 a -", "west 0 b -"]
    );
    assert_eq!(
        lines(&shell.says("agents group:east 0002").await)[1..],
        ["web-0002 home east a a b"]
    );
    let row = format!("a normal {} east 1 - 2 2 master", a.port.url());
    assert_eq!(lines(&shell.says("servers").await)[1], row);
    assert_has(&lines(&shell.says("checks").await)[1], "load unknown host 1 min 0 agents -");
    assert_has(&shell.says("servers --csv").await, "\"b\",\"127.0.0.1\"");
    assert_has(&shell.says("why web-0001").await, "is on a because that is its primary");
    let agents: Vec<Agent> = serde_json::from_str(&shell.says("agents --json").await).unwrap();
    assert_eq!(lists(&agents), ["a b"; 2]);

    assert_has(&shell.says("what-if --groups east").await, "2 agents would move to b.");
    assert_has(&shell.exits(3, "what-if a b").await, "would have nowhere to go");
    assert_has(&shell.says("maintenance a --dry-run").await, "--if-version");
    for line in ["master", "master show"] {
        assert_has(&shell.says(line).await, "a is master, in epoch 1");
    }
    assert_has(&shell.says("master handover").await, "b is master, in epoch 2");
    assert_has(&shell.says("completions bash").await, "what-if");

    assert_has(&shell.exits(1, "drain nine").await, "no server named nine");
    assert_has(&shell.exits(1, "servers --token wrong").await, "Run `roost login`");
    let closed = Port::reserve();
    let unanswered = shell.exits(1, &format!("history --server {}", closed.url())).await;
    assert_has(&unanswered, &format!("{} does not answer: Connection refused", closed.url()));
    assert_has(&unanswered, "name another with --server");
    assert_has(&shell.exits(2, "drain a --cancel --dry-run").await, "cannot be used with");
    b.process.kill();
    a.sees("b", Mode::Down).await;
    let status: Value = serde_json::from_str(&shell.exits(3, "status --json").await).unwrap();
    assert_eq!((&status["servers"]["down"], &status["served_by"]), (&json!(1), &json!("a")));
}

async fn named_things_are_set_listed_and_deleted(cloud: Cloud) {
    let (a, closed, admin) = (cloud.server("a").await, Port::reserve(), cloud.token("admin").await);
    let shell = cloud.terminal(&a).await;
    let exits = async |code: i32, line: &str| {
        shell.exits(code, &format!("{line} --token {}", admin.expose())).await
    };
    let (url, key) = (closed.url(), "ab".repeat(32));

    let hook = exits(0, &format!("destination set hook --kind webhook --url {url}")).await;
    assert_has(&hook, "shown once");
    assert_has(&exits(3, "destination test hook").await, "The test was not delivered");
    for (noun, flags, listed) in [
        ("rule", "--destination hook --query -env=test".to_owned(), "x hook -env=test"),
        ("window", "--reason disks --query role=db --weekly".to_owned(), "weekly - role=db disks"),
        ("peer", format!("--url {url} --peer-token {}", admin.expose()), url.as_str()),
        ("caller", format!("--role viewer --public-key {key}"), "x viewer"),
    ] {
        let saved = exits(0, &format!("{noun} set x {flags}")).await;
        assert_has(&saved, &format!("Saved the {noun} x"));
        assert_has(&lines(&exits(0, &format!("{noun} list")).await)[1], listed);
        exits(0, &format!("{noun} delete x")).await;
        assert_eq!(lines(&exits(0, &format!("{noun} list")).await).len(), 1, "{noun}");
    }
    assert_has(&lines(&exits(0, "destination list").await)[1], "hook webhook");
    assert_eq!(exits(0, "destination delete hook").await, "Deleted the destination hook.\n");
}

async fn tokens_users_and_servers_are_removed(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a --group east", "b"]).await;
    let (shell, admin) = (cloud.terminal(&a).await, cloud.token("admin").await);
    let says = async |line: &str| shell.says(&format!("{line} --token {}", admin.expose())).await;

    // This goes straight to the database. The server has read it once it has made a change of its own.
    cloud.token("agent --group east").await;
    let limited = json!({"name": "deploy", "role": "operator", "groups": ["east"]});
    call(&a.api, "POST tokens", limited).await.unwrap();
    let tokens = lines(&says("tokens").await);
    assert_has(&tokens.join("\n"), "agent agent east");
    let row = tokens.iter().find(|row| row.contains("deploy operator east")).unwrap();
    says(&format!("revoke-token {}", row.split(' ').next().unwrap())).await;
    assert!(!says("tokens").await.contains("deploy"));

    signed_in(&a, "ada", "viewer").await;
    assert_eq!(says("disable-user ada").await, "The user ada is disabled.\n");
    assert_has(&lines(&says("users").await)[1], "ada viewer - disabled");
    assert_eq!(says("enable-user ada").await, "The user ada is enabled.\n");
    assert_eq!(says("remove-user ada").await, "Removed the user ada.\n");

    b.process.kill();
    a.sees("b", Mode::Down).await;
    assert_has(&says("remove-server b --dry-run").await, "A dry run.");
    assert_eq!(says("remove-server b").await, "b was removed from the cloud.\n");
}

async fn a_drain_is_waited_for(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 8, &a).await;
    a.sees_agents_home(8).await;
    let shell = cloud.terminal(&a).await;

    assert_has(
        &shell.exits(3, "drain b --rate 1 --wait --timeout 1s").await,
        "running at 1 a minute",
    );
    assert_has(&shell.says("drain b --pause").await, "b's drain is paused");
    let waiting = shell.start("drain b --wait");
    waiting.logs("paused: ").await;
    assert_eq!(shell.says("drain b --cancel").await, "b is normal.\n");
    assert_has(&Terminal::awaits(3, waiting).await, "b is normal.");

    a.sees_agents_home(8).await;
    let done = shell.exits(0, "drain b --wait --rate 120 --reason disks").await;
    assert_has(&done, "The drain is running at 120 a minute: ");
    assert_has(&done, "of 4 moved");
    assert_has(&done, "b is in maintenance.");
    assert_eq!(loads(&a).await, [8, 0]);

    assert_eq!(shell.says("maintenance b --end").await, "b is normal.\n");
    a.sees_agents_home(8).await;
    call(&a.api, "PATCH servers/b?per_minute=1", json!({"weight": 7})).await.unwrap();
    assert_eq!(shell.says("rebalance --rate 0 --wait").await, "The rebalance is done.\n");
    assert_eq!(loads(&a).await, [1, 7]);
}

async fn a_wait_goes_on_through_another_server(cloud: Cloud) {
    let [mut a, b, _c] = cloud.servers(["a", "b --group east", "c --group east"]).await;
    let token = cloud.token("agent --group east").await;
    let _agents = cloud.swarm(&format!("web --token {}", token.expose()), 4, &b).await;
    a.sees_agents_home(4).await;
    let shell = cloud.terminal(&a).await;

    let mut events = shell.start("events --follow --json --limit 1");
    until("the latest event is printed", || events.output(), |it| !it.is_empty()).await;
    let mut drill = shell.start("drill b --hold 3s --json");
    drill.logs("is in maintenance for 3 s").await;
    a.process.kill();
    let receipt: Drill = serde_json::from_str(&drill.succeeds().await).unwrap();
    assert_eq!((receipt.state, receipt.as_predicted), (DrillState::Passed, 2));

    until("the end is printed", || events.output(), |it| it.contains("drill_ended")).await;
    events.stop().await;
    let id = |line: &str| serde_json::from_str::<Event>(line).unwrap().id;
    let printed: Vec<_> = events.output().lines().map(id).collect();
    let recorded = b.api.events("").await.unwrap().into_iter().rev().map(|event| event.id);
    let recorded = recorded.skip_while(|id| *id < printed[0]).take(printed.len());
    assert_eq!(printed, recorded.collect::<Vec<_>>(), "each once, and in order");
}

async fn a_failover_is_listed_alerted_and_explained(cloud: Cloud) {
    let [mut a, b] = cloud.servers(["a", "b"]).await;
    a.process.kill();
    b.sees_master("b").await;
    eventually("it is alerted", || open_alerts(&b), |open| open.len() == 2).await;
    let shell = cloud.terminal(&b).await;

    assert!(shell.says("alerts is:open").await.contains("The server a went down"));
    let listed = lines(&shell.says("failovers").await);
    let id = listed[1].split(' ').next().unwrap();
    let story = shell.says(&format!("failovers {id}")).await;
    assert!(story.starts_with("a's process ended") && story.contains("check next"), "{story}");
    assert_has(&shell.says("failovers latest").await, "a's process ended");
    assert_has(&shell.says("incident-report latest").await, "# Incident report: a's process ended");
    let incidents: Vec<roost_model::Incident> = b.api.all("incidents").await.unwrap();
    let report = shell.says(&format!("incident-report {}", incidents[0].id)).await;
    assert_has(&report, "# Incident report: The server a went down");
    assert_has(&report, "a's process ended");
    assert_has(&shell.exits(2, "failovers last").await, "or latest");
    assert!(shell.exits(1, "events kind:failover").await.contains("server_down"));
    cloud.run("doctor").fails_with("1 problem").await;
}
