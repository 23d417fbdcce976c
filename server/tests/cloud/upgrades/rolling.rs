//! Runs a cloud of the released binary, and upgrades its servers one at a time and then its agents.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use roost_model::{AlertKind, CheckResult, DeliveryLedger, Intent, Mode, VERSION};
use roost_testkit::{Cloud, Port, Server, Target, Wanted, eventually, until};
use serde_json::{Value, json};

use super::holds;
use crate::support::*;

/// The routes whose answers only people change.
const AUTHORED: [&str; 9] = [
    "users",
    "tokens",
    "groups",
    "searches",
    "destinations",
    "rules",
    "windows",
    "sites",
    "configuration",
];
/// The lists that only grow.
const HISTORY: [&str; 5] =
    ["events", "moves", "alerts?q=check:shop", "notifications", "agents/web/results?check=probe"];
const AGENTS: [&str; 3] = ["web", "db", "late"];

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs the released binary; `make check-upgrade` builds that and runs this"]
async fn sqlite() {
    upgrade(Wanted::Sqlite).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs the released binary; `make check-upgrade` builds that and runs this"]
async fn postgres() {
    upgrade(Wanted::Postgres).await;
}

/// The binary that processes are started from, as a package upgrade replaces it.
struct Installed {
    folder: tempfile::TempDir,
}

impl Installed {
    fn path(&self) -> PathBuf {
        self.folder.path().join("roost")
    }

    fn install(&self, binary: impl AsRef<Path>) {
        let next = self.folder.path().join("next");
        std::os::unix::fs::symlink(binary, &next).unwrap();
        fs::rename(next, self.path()).unwrap();
    }
}

async fn upgrade(database: Wanted) {
    let released = std::env::var("ROOST_RELEASED").unwrap();
    let installed = Installed { folder: tempfile::tempdir().unwrap() };
    installed.install(&released);
    let cloud = Cloud::new(installed.path(), database).await;
    let kind = cloud.database.kind();
    let [mut a, mut b, mut c] = cloud.servers(["a --result-retention 30d", "b", "c"]).await;
    let mut agents = Vec::new();
    for name in AGENTS {
        agents.push(cloud.agent(&format!("{name} --label role={name}"), &a).await);
    }
    a.sees_agents_home(3).await;

    let (probed, (shop, receiver)) = (Target::start().await, watch_shop(&a).await);
    let takeover = author(&a, &probed).await;
    let user = signed_in(&a, "ops", "operator").await;
    for (status, told) in [(503, 1), (200, 2), (503, 3)] {
        shop.answer_with(status);
        until_delivered(&a, told).await;
    }

    // With every server stopped, the agents spool. One stays down with its backlog until the very end.
    for server in [&mut c, &mut b, &mut a] {
        server.process.stop().await;
    }
    probed.is_probed(90).await;
    agents[2].stop().await;
    for server in [&mut a, &mut b, &mut c] {
        server.restart().await;
    }
    a.sees("c", Mode::Normal).await;
    let month_old = "INSERT INTO results SELECT 'web', 'old', 1, 1, 0, 'ok', '', '[]', MAX(at) - 2500000000 FROM events";
    cloud.database.session().await.run(month_old).await;
    let (authored, history) = (answers(&a, &AUTHORED).await, histories(&a).await);

    installed.install(ROOST);
    restart_in_maintenance(&a, &mut c).await;
    restart_in_maintenance(&a, &mut b).await;

    // The new master has no flag for the retention, and raises a kind of alert that the old server lacks.
    hand_over(&a, "b").await.unwrap();
    let closed = Port::reserve();
    put(&b, "rules/closed", json!({"webhook": closed.url(), "query": "check:shop"})).await;
    let is_raised = |open: &Vec<roost_model::Alert>| {
        open.iter().any(|it| it.subject.kind == AlertKind::DeliveryFailing)
    };
    eventually("the new master raises it", || open_alerts(&b), is_raised).await;
    installed.install(&released);
    restart_in_maintenance(&b, &mut a).await;
    for path in ["alerts", "notifications", "events", "overview"] {
        a.api.get::<Value>(path).await.unwrap();
    }
    b.api.delete("rules/closed").await.unwrap();

    installed.install(ROOST);
    restart_in_maintenance(&b, &mut a).await;
    for agent in &mut agents[..2] {
        agent.stop().await;
    }
    agents.iter_mut().for_each(|agent| agent.restart());
    b.sees_agents(3, "upgraded", |agent| agent.server.is_some() && agent.version == VERSION).await;

    let now = answers(&c, &AUTHORED).await;
    for (path, then) in &authored {
        assert!(holds(&now[path], then), "{path} was {then}, and is {}", now[path]);
    }
    let now = histories(&c).await;
    for (path, then) in &history {
        // Events no longer show the query of a check's URL.
        for item in then.iter().filter(|item| !item.to_string().contains("api_key")) {
            assert!(now[path].iter().any(|now| holds(now, item)), "{path} has lost {item}");
        }
    }
    assert!(!json!(now["events"]).to_string().contains("api_key"));
    let month_old = "SELECT COUNT(*) FROM results WHERE check_name = 'old'";
    assert_eq!(cloud.database.session().await.count(month_old).await.unwrap(), 1);
    assert_eq!(user.get::<Value>("me").await.unwrap()["name"], "ops");
    let accept = request(&c.port, &format!("POST /api/v1{takeover}"))
        .json(&json!({"password": "another password"}));
    assert_ne!(status_of(accept).await / 100, 2, "an old invitation has taken over an account");

    // The incident that began before the upgrade ends once, under its id.
    shop.answer_with(200);
    let of_shop =
        || Vec::from_iter(notices(&receiver).into_iter().filter(|it| it.subject.check.is_some()));
    let told = until("it has ended", of_shop, |told| told.len() >= 4).await;
    assert_eq!((told.len(), told[3].alert_id), (4, told[2].alert_id));

    c.api.delete("checks/probe").await.unwrap();
    let is_whole = |(ledgers, stored): &(Vec<DeliveryLedger>, usize)| {
        *stored == probed.requests() && ledgers.iter().all(|it| it.stored == it.produced)
    };
    let look = async || {
        let (mut ledgers, mut stored) = (Vec::new(), Vec::<CheckResult>::new());
        for agent in AGENTS {
            ledgers.push(c.api.ledger(agent).await?);
            stored.extend(c.api.results(agent, "probe").await?);
        }
        Ok::<_, roost_client::Error>((ledgers, stored.len()))
    };
    let (_, stored) = eventually("every probe is stored once", look, is_whole).await;
    println!("{kind}: {stored} probes were made, and each is stored once");
}

/// Saves one of everything. Returns the path of an invitation that names the existing user `boss`.
async fn author(server: &Server, probed: &Target) -> String {
    let check = roost_model::CheckSpec {
        target: format!("{}/?api_key=k", probed.port.url()),
        ..http_check(probed)
    };
    server.api.put_check("probe", &check).await.unwrap();
    for (line, body) in [
        ("POST groups", json!({"name": "east"})),
        ("POST groups/east/members", json!({"agents": ["web"], "servers": ["a", "b"]})),
        ("POST users", json!({"name": "boss", "role": "admin", "password": "correct horse"})),
        ("PUT searches/db", json!({"page": "alerts", "query": "role=none", "folder": "On call"})),
        ("PUT destinations/hook", json!({"kind": "webhook", "url": "http://127.0.0.1:1/"})),
        ("PUT rules/db", json!({"search": "db", "destination": "hook"})),
        (
            "PUT windows/patch",
            json!({"reason": "kernel", "server": "c", "start": "2099-01-01T02:00", "duration_ms": 60_000}),
        ),
    ] {
        call(&server.api, line, body).await.unwrap();
    }
    let invitation =
        call(&server.api, "POST invitations", json!({"name": "boss", "role": "viewer"}))
            .await
            .unwrap();
    format!(
        "/invitations/{}",
        invitation["path"].as_str().unwrap().rsplit(['/', '#', '=']).next().unwrap()
    )
}

/// The steps of the manual.
async fn restart_in_maintenance(through: &Server, server: &mut Server) {
    let name = server.name.clone();
    call(&through.api, &format!("POST servers/{name}/drain"), json!({})).await.unwrap();
    through.sees(&name, Mode::Maintenance).await;
    server.process.stop().await;
    server.restart().await;
    through.sees(&name, Mode::Maintenance).await;
    through.api.set_mode(&name, Intent::Normal).await.unwrap();
    server.sees(&name, Mode::Normal).await;
}

async fn answers(server: &Server, paths: &[&'static str]) -> BTreeMap<&'static str, Value> {
    let mut answers = BTreeMap::new();
    for path in paths {
        answers.insert(*path, server.api.get(path).await.unwrap());
    }
    answers
}

async fn histories(server: &Server) -> BTreeMap<&'static str, Vec<Value>> {
    let mut lists = BTreeMap::new();
    for path in HISTORY {
        lists.insert(path, server.api.all(path).await.unwrap());
    }
    lists
}
