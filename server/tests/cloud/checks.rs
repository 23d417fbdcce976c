//! Defining checks, whom they pick, running one now, and what is shown of them.

use std::time::{Duration, SystemTime};

use roost_model::CheckStatus::{Critical, Ok, Unknown, Warning};
use roost_model::{Check, CheckSpec, CheckState, CheckStatus, Command, DatabaseSize, RunRequest};
use roost_testkit::{Cloud, Server, Target, eventually};
use roost_tls::Identity;
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_query_picks_agents_and_follows_them_and_their_groups,
    run_now_reaches_agents_on_every_server_once_and_names_the_silent,
    plugins_facts_and_values_reach_the_api_and_the_metrics_as_text,
}

test_on! { [sqlite]:
    a_bad_definition_is_refused_field_by_field_and_changes_nothing,
    https_is_verified_and_an_expiring_certificate_is_a_warning,
    words_in_a_file_and_in_flags_are_read_in_any_case,
}

/// Waits until exactly these agents have the check, each with a result of this status.
async fn until_it_stands(
    server: &Server,
    check: &str,
    agents: &[&str],
    status: CheckStatus,
) -> Vec<CheckState> {
    let path = format!("checks/{check}/agents");
    let stands = |states: &Vec<CheckState>| {
        states.iter().map(|state| state.agent.as_str()).eq(agents.iter().copied())
            && states.iter().all(|state| state.status == status && state.latest.is_some())
    };
    eventually(&format!("{check} is {status} on {agents:?}"), || server.api.all(&path), stands)
        .await
}

async fn a_query_picks_agents_and_follows_them_and_their_groups(cloud: Cloud) {
    let target = Target::start().await;
    let [a, b] = cloud.servers(["a --group east", "b --group west"]).await;
    let mut web = cloud.agent("web --label role=web", &a).await;
    let _db = cloud.agent("db --label role=db", &a).await;
    a.sees_agents_home(2).await;
    let picking = |query: &str| CheckSpec { query: Some(query.to_owned()), ..http_check(&target) };
    a.api.put_check("by-label", &picking("role=web")).await.unwrap();
    assert_eq!(a.api.put_check("by-group", &picking("group:west")).await.unwrap().status, Unknown);
    until_it_stands(&b, "by-label", &["web"], Ok).await;

    call(&a.api, "POST groups/west/members", json!({"agents": ["web", "db"]})).await.unwrap();
    until_it_stands(&b, "by-group", &["db", "web"], Ok).await;
    call(&a.api, "PATCH groups/west", json!({"name": "pacific"})).await.unwrap();
    assert_eq!(a.api.check("by-group").await.unwrap().spec.query.unwrap(), "group:pacific");

    target.answer_with(500);
    until_it_stands(&b, "by-group", &["db", "web"], Critical).await;
    until_it_stands(&b, "by-label", &["web"], Critical).await;
    assert_eq!(b.api.results("db", "by-label").await.unwrap(), []);

    // What an agent last said is not its status once it is gone.
    web.kill();
    until_it_stands(&b, "by-label", &["web"], Unknown).await;
    let Check { status, agents, .. } = b.api.check("by-group").await.unwrap();
    assert_eq!((status, agents.critical, agents.unknown), (Critical, 1, 1));
}

async fn run_now_reaches_agents_on_every_server_once_and_names_the_silent(cloud: Cloud) {
    let target = Target::start().await;
    let [mut a, b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 4, &a).await;
    let mut gone = cloud.agent("gone", &a).await;
    a.sees_agents_home(5).await;
    b.api
        .put_check("web", &CheckSpec { interval_ms: 86_400_000, ..http_check(&target) })
        .await
        .unwrap();
    eventually("each has run it", || b.api.check("web"), |check| check.agents.ok == 5).await;
    gone.stop().await;

    // The agents of the killed server are given the command again, in mid-probe, by the other.
    target.hang();
    let sent: Command = b.api.post("checks/web/run", &RunRequest::default()).await.unwrap();
    roost_testkit::until("all four are probing", || target.requests(), |seen| *seen == 9).await;
    a.process.kill();
    eventually("they are on b", || b.api.server("b"), |server| server.agent_count == 4).await;
    target.answer_with(503);

    let path = format!("commands/{}", sent.summary.id);
    let command =
        eventually("four reply", || b.api.get(&path), |c: &Command| c.replies.len() == 4).await;
    assert!(
        command.replies.iter().all(|reply| reply.observation.status == Critical),
        "{command:?}"
    );
    assert_eq!(command.missing, ["gone"]);
    assert_eq!(target.requests(), 9);
    assert_eq!(b.api.events("kind:command_sent check:web").await.unwrap()[0].actor, "admin");
}

async fn plugins_facts_and_values_reach_the_api_and_the_metrics_as_text(cloud: Cloud) {
    let server = cloud.server("a").await;
    let _agent = cloud.agent("solo --plugin-dir /usr/lib/nagios/plugins", &server).await;
    let target = r#"check_dummy 1 "<b>東京</b> | 'a\"b'=4.5ms;1;2,time=0.000056s""#;
    let plugin =
        json!({"kind": "plugin", "target": target, "interval_ms": 1000, "runs_on": "agents"});
    call(&server.api, "PUT checks/odd", plugin).await.unwrap();

    let states = until_it_stands(&server, "odd", &["solo"], Warning).await;
    assert_eq!(states[0].latest.as_ref().unwrap().observation.output, "WARNING: <b>東京</b>");
    let facts = server.api.agent("solo").await.unwrap().facts.unwrap();
    assert_eq!(facts.architecture, std::env::consts::ARCH);
    assert!(facts.cpus > 0 && facts.memory_bytes > 0);
    assert!(server.api.get::<DatabaseSize>("database").await.unwrap().bytes > 10_000);

    assert_eq!(probe(&server, "/metrics").await, 401);
    let scrape =
        request(&server.port, "GET /metrics").bearer_auth(cloud.token("viewer").await.expose());
    let text = scrape.send().await.unwrap().text().await.unwrap();
    for line in [
        r#"roost_check_status{check="odd",agent="solo"} 1"#,
        r#"roost_check_value{check="odd",agent="solo",metric="a\"b",unit="ms"} 4.5"#,
        r#"roost_check_value{check="odd",agent="solo",metric="time",unit="s"} 0.000056"#,
        r#"roost_server_agents{server="a"} 1"#,
    ] {
        assert!(text.lines().any(|found| found == line), "{line} is not in:\n{text}");
    }
}

async fn a_bad_definition_is_refused_field_by_field_and_changes_nothing(cloud: Cloud) {
    let server = cloud.server("a").await;
    let good = json!({"kind": "host", "interval_ms": 60000, "disk_percent": {"warning": 50}});
    let saved = call(&server.api, "PUT checks/c", good.clone()).await.unwrap();

    let bad = json!({"kind": "tcp", "target": "db", "interval_ms": 5, "runs_on": "moon"});
    let problem = assert_refused(
        call(&server.api, "PUT checks/c", bad).await,
        400,
        "interval_ms must be from 100",
    );
    assert_eq!(
        Vec::from_iter(problem.errors.iter().map(|error| &*error.field)),
        ["runs_on", "interval_ms", "target"]
    );
    let homeless = json!({"kind": "tcp", "target": "127.0.0.1:1", "interval_ms": 100, "runs_on": "cloud", "group": "x"});
    assert_refused(
        call(&server.api, "PUT checks/c", homeless).await,
        400,
        "group names no affinity group",
    );
    assert_refused(call(&server.api, "PUT checks/c?create=true", good.clone()).await, 409, "taken");
    assert_refused(
        call(&server.api, "POST checks/c/run", json!({})).await,
        409,
        "matches no agent",
    );
    let viewer = server.api_for(&cloud.token("viewer").await);
    for line in ["PUT checks/c", "DELETE checks/c"] {
        assert_refused(call(&viewer, line, good.clone()).await, 403, "operator");
    }

    assert_eq!(call(&server.api, "PUT checks/c", saved.clone()).await.unwrap(), saved);
    assert_eq!(server.api.events("check:c").await.unwrap().len(), 1);
}

async fn https_is_verified_and_an_expiring_certificate_is_a_warning(cloud: Cloud) {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut wanted = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    wanted.not_after = (SystemTime::now() + Duration::from_hours(10 * 24)).into();
    let certificate = wanted.self_signed(&key).unwrap();
    cloud.sandbox.write("trusted.pem", certificate.pem());
    let identity = Identity::from_pem(certificate.pem().as_bytes(), key.serialize_pem().as_bytes());
    let acceptor = identity.unwrap().acceptor();
    let target = Target::behind(move |stream| acceptor.accept(stream)).await;

    let server = cloud.server("a").await;
    let mut agent = cloud.agent("solo", &server).await;
    let https =
        CheckSpec { target: format!("https://{}", target.port.address()), ..http_check(&target) };
    server.api.put_check("tls", &https).await.unwrap();
    let output = |states: Vec<CheckState>| states[0].latest.clone().unwrap().observation.output;
    let distrusted = output(until_it_stands(&server, "tls", &["solo"], Critical).await);
    assert!(distrusted.contains("unknown authority"), "{distrusted}");

    let trusting = CheckSpec { ca_certificate: Some(certificate.pem()), ..https.clone() };
    assert_eq!(server.api.put_check("tls", &trusting).await.unwrap().spec, trusting);
    until_it_stands(&server, "tls", &["solo"], Warning).await;
    // What an edit leaves out is gone.
    assert_eq!(server.api.put_check("tls", &https).await.unwrap().spec.ca_certificate, None);
    until_it_stands(&server, "tls", &["solo"], Critical).await;

    agent.command.env("SSL_CERT_FILE", "trusted.pem");
    agent.restart();
    let expiring = output(until_it_stands(&server, "tls", &["solo"], Warning).await);
    assert!(expiring.starts_with("the certificate expires in 10.0 days"), "{expiring}");
}

async fn words_in_a_file_and_in_flags_are_read_in_any_case(cloud: Cloud) {
    let (server, target) = (cloud.server("a").await, Target::start().await);
    let shell = cloud.terminal(&server).await;
    let file = format!(
        "[checks.shop]\nkind = \"HTTP\"\nruns_on = \"Cloud\"\ninterval_ms = 100\ntarget = \"{}\"\n\
         method = \"head\"\nheaders = {{ Accept = \"text/html\" }}\n",
        target.port.url()
    );
    cloud.sandbox.write("good.toml", &file);
    shell.says("apply good.toml").await;
    let shop = eventually("it is ok", || server.api.check("shop"), |it| it.status == Ok).await;
    assert_eq!(shop.spec.method(), "HEAD");

    cloud.sandbox.write("bad.toml", file + "latency_ms = { warning = \"slow\" }");
    assert_has(
        &shell.exits(1, "apply bad.toml").await,
        "latency_ms must be a number named warning",
    );
    cloud.token("Viewer --log-format JSON").await;
}
