//! Commands inside one cloud, through `roost ping`, `roost call` and the API.

use roost_model::{Agent, CheckSpec, CheckStatus, Command, CommandSummary, Roundup};
use roost_testkit::{Cloud, Process, Server, Target, eventually, throughout, until};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_ping_reaches_all_a_query_or_names_through_any_server,
    replies_stream_and_the_silent_are_named,
    an_id_is_run_once_whichever_server_is_asked,
    replies_outlast_a_purge,
}

test_on! { [sqlite]:
    facts_and_the_failover_actions_are_carried_out,
    a_bad_or_forbidden_command_is_refused_and_not_recorded,
}

async fn roost(cloud: &Cloud, server: &Server, line: &str) -> Process {
    let mut command = cloud.sandbox.command(line);
    command.env("ROOST_SERVER", server.port.url());
    command.env("ROOST_TOKEN", cloud.token("operator").await.expose());
    Process::spawn(line, command)
}

/// What comes of a command that must end with this exit code.
pub async fn roundup(mut caller: Process, code: i32) -> Roundup {
    assert_eq!(caller.ends().await.code(), Some(code), "{}", caller.log());
    serde_json::from_str(&caller.output()).unwrap()
}

pub fn responders(roundup: &Roundup) -> Vec<&str> {
    roundup.replies.iter().map(|it| it.reply.responder()).collect()
}

async fn a_ping_reaches_all_a_query_or_names_through_any_server(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b"]).await;
    let _agents = [
        cloud.agent("db --label role=db", &a).await,
        cloud.agent("web-1", &a).await,
        cloud.agent("web-2", &a).await,
    ];
    a.sees_agents_home(3).await;
    let agents = b.sees_agents_home(3).await;
    cloud.sandbox.write("names", "\u{feff}web-2\r\n\n db \nweb-2\n");

    for (server, flags, expected) in [
        (&a, "", &["db", "web-1", "web-2"][..]),
        (&b, "--query role=db", &["db"]),
        (&a, "--agents web-1,db", &["db", "web-1"]),
        (&b, "--agents-file names", &["db", "web-2"]),
    ] {
        let all = roundup(roost(&cloud, server, &format!("ping --json {flags}")).await, 0).await;
        assert_eq!((responders(&all), all.missing.len()), (expected.to_vec(), 0), "{flags}");
        for reply in all.replies.iter().map(|it| &it.reply) {
            let agent = agents.iter().find(|it| it.name == reply.responder()).unwrap();
            assert_eq!(agent.server.as_ref(), Some(&reply.server));
        }
    }

    let record: Vec<CommandSummary> = b.api.all("commands").await.unwrap();
    let record: Vec<_> = record.iter().map(|it| (&*it.by, &*it.to, it.answered.ok)).collect();
    assert_eq!(
        record,
        [
            ("operator", "db and web-2", 2),
            ("operator", "db and web-1", 2),
            ("operator", "agents matching role=db", 1),
            ("operator", "all agents", 3),
        ]
    );
    assert_eq!(b.api.events("kind:command_sent actor:operator").await.unwrap().len(), 4);
}

async fn replies_stream_and_the_silent_are_named(cloud: Cloud) {
    let a = cloud.server("a").await;
    let (_quick, mut slow) = (cloud.agent("quick", &a).await, cloud.agent("slow", &a).await);
    a.sees_agents_home(2).await;
    slow.freeze().await;

    let mut patient = roost(&cloud, &a, "ping --timeout 2m").await;
    until("one reply shows", || patient.output(), |it| it.contains("quick")).await;
    let mut hasty = roost(&cloud, &a, "ping --timeout 3s").await;
    assert_eq!(hasty.ends().await.code(), Some(3));
    assert!(hasty.log().contains("1 agent did not answer: slow"), "{}", hasty.log());
    assert!(!patient.has_ended());

    slow.resume();
    let output = patient.succeeds().await;
    let last: Vec<_> = output.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!((last[0], last[1], last[4]), ("slow", "ok", "pong"), "{output}");
    assert!(last[2].parse::<u64>().unwrap() >= 3_000, "its latency is its own: {output}");
}

async fn an_id_is_run_once_whichever_server_is_asked(cloud: Cloud) {
    let [a, b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 4, &a).await;
    a.sees_agents_home(4).await;
    let target = probed_once(&a, "", 4).await;
    let id = "6f1c0a9e-8c1d-4b53-9d0e-2f6a7b8c9d0e";
    let command = json!({"id": id, "action": "run-check", "check": "web", "to": "all"});

    let send = async |server: &Server| call(&server.api, "POST commands", command.clone()).await;
    let (first, second) = tokio::join!(send(&a), send(&b));
    assert_eq!(first.unwrap()["at"], second.unwrap()["at"]);
    let path = format!("commands/{id}");
    eventually("all reply", || a.api.get(&path), |it: &Command| it.replies.len() == 4).await;
    assert_eq!(send(&b).await.unwrap()["answered"]["ok"], 4);

    assert_eq!(target.requests(), 8);
    let other = json!({"id": id, "action": "ping", "to": "all"});
    assert_refused(call(&a.api, "POST commands", other).await, 409, "another command's");
}

/// The target of a new check `web`, once all its `agents` have run it. They will not again unasked.
pub async fn probed_once(server: &Server, query: &str, agents: usize) -> Target {
    let target = Target::start().await;
    let query = (!query.is_empty()).then(|| query.to_owned());
    let spec = CheckSpec { interval_ms: 86_400_000, query, ..http_check(&target) };
    server.api.put_check("web", &spec).await.unwrap();
    eventually("each has run it", || server.api.check("web"), |it| it.agents.ok == agents).await;
    assert_eq!(target.requests(), agents);
    target
}

async fn facts_and_the_failover_actions_are_carried_out(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b --group home"]).await;
    let token = cloud.token("agent --group home").await;
    let _agent = cloud.agent(&format!("web --token {}", token.expose()), &a).await;
    a.sees_agents_on(1, "b").await;
    let reply = async |action: &str, code| {
        let caller = roost(&cloud, &a, &format!("call {action} --all --json")).await;
        roundup(caller, code).await.replies.remove(0).reply
    };

    assert_eq!(reply("facts", 0).await.facts.unwrap().architecture, std::env::consts::ARCH);
    assert_eq!(reply("failover-list", 0).await.observation.output, "b (current), a");
    assert_eq!(reply("failover-check", 0).await.observation.output.matches(" ok, ").count(), 2);

    let refused = reply("failover-switch z", 3).await.observation;
    assert_eq!(refused.status, CheckStatus::Critical);
    assert!(refused.output.contains("z is not on this agent's list"), "{refused:?}");
    assert_eq!(reply("failover-switch a", 0).await.server, "a");
    a.sees_agents(1, "pinned to a", |it: &Agent| it.pinned && it.server == "a".parse().ok()).await;
    assert_eq!(reply("failover-list", 0).await.observation.output, "b, a (pinned)");
    reply("failover-reset", 0).await;
    a.sees_agents(1, "unpinned on b", |it| !it.pinned && it.server == "b".parse().ok()).await;
}

async fn a_bad_or_forbidden_command_is_refused_and_not_recorded(cloud: Cloud) {
    let a = cloud.server("a").await;
    let _agent = cloud.agent("web", &a).await;
    a.sees_agents_home(1).await;

    for (body, status, cause) in [
        (json!({"action": "shell", "to": "all"}), 400, "must be ping"),
        (json!({"action": "ping"}), 400, "missing field `to`"),
        (json!({"action": "ping", "to": {"query": " "}}), 400, "would pick every agent"),
        (json!({"action": "ping", "to": {"query": "grop:x"}}), 400, "no filter"),
        (json!({"action": "ping", "to": {"query": "db"}}), 409, "matches no agent"),
        (json!({"action": "ping", "to": {"agents": []}}), 400, "not 0"),
        (json!({"action": "ping", "to": {"agents": ["web", "wbe"]}}), 404, "agent named wbe"),
        (json!({"action": "ping", "to": "all", "timeout_ms": 0}), 400, "from 100 ms"),
        (json!({"action": "run-check", "to": "all"}), 400, "missing field `check`"),
        (json!({"action": "run-check", "check": "z", "to": "all"}), 404, "check named z"),
    ] {
        assert_refused(call(&a.api, "POST commands", body).await, status, cause);
    }
    let (viewer, ping) = (cloud.token("viewer").await, json!({"action": "ping", "to": "all"}));
    assert_refused(call(&a.api_for(&viewer), "POST commands", ping).await, 403, "operator role");

    cloud.sandbox.write("names", "web\n<b>\n");
    for (line, cause) in [
        ("call reboot", "possible values: ping"),
        ("call run-check", "needs the name of a check"),
        ("call ping now", "takes no argument"),
        ("call failover-reset", "say which"),
        ("ping --agents-file names", "in names: line 2"),
        ("ping --agents web --query web", "cannot be used with"),
        ("ping --networks tokyo", "give a NATS URL"),
    ] {
        roost(&cloud, &a, line).await.fails_with(cause).await;
    }
    assert_eq!(a.api.all::<CommandSummary>("commands").await.unwrap(), []);
}

async fn replies_outlast_a_purge(cloud: Cloud) {
    let mut a = cloud.server("a").await;
    let _agent = cloud.agent("web", &a).await;
    a.sees_agents_home(1).await;
    roundup(roost(&cloud, &a, "ping --json").await, 0).await;

    // A master purges as its term begins.
    a.restart().await;
    a.sees_master("a").await;
    let commands = || a.api.all::<CommandSummary>("commands");
    throughout(PAST_A_SHORT_LEASE, "the reply stays", commands, |all| all[0].answered.ok == 1)
        .await;
}
