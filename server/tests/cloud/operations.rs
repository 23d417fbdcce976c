//! What other tools read: metrics, alert rules and logs.

use std::fs::File;
use std::process::Command;

use roost_model::{CheckSpec, RunsOn};
use roost_testkit::{Cloud, Target, eventually};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite]: promtool_accepts_the_metrics_the_rules_and_the_dashboard, logs_are_json_with_request_ids_and_no_secrets }

const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/prometheus-rules.yml");

const DASHBOARD: &str = include_str!("../../../deploy/grafana-dashboard.json");

fn promtool(command: &mut Command) {
    let output = command
        .output()
        .unwrap_or_else(|_| panic!("promtool is missing: install the Debian package prometheus"));
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
}

/// Has promtool hold a scrape for half an hour, and demands that each of `queries` then finds something.
fn assert_all_find_something(cloud: &Cloud, metrics: &str, queries: &[String]) {
    let series = |line: &str| {
        let (name, value) = line.rsplit_once(' ').unwrap();
        let (name, labels) = name.split_once('{').unwrap_or((name, "}"));
        json!({"series": format!("{name}{{job=\"roost\",{labels}"), "values": format!("{value}+0x30")})
    };
    let samples = metrics.lines().filter(|line| line.starts_with("roost_")).chain(["up 1"]);
    let finds = |query: &String| json!({"expr": format!("count({query}) > bool 0"), "eval_time": "30m", "exp_samples": [{"labels": "{}", "value": 1}]});
    let test = json!({
        "interval": "1m",
        "input_series": Value::from_iter(samples.map(series)),
        "promql_expr_test": Value::from_iter(queries.iter().map(finds)),
    });
    cloud.sandbox.write("test.yml", json!({"rule_files": [RULES], "tests": [test]}).to_string());
    promtool(Command::new("promtool").args(["test", "rules"]).arg(cloud.sandbox.path("test.yml")));
}

async fn promtool_accepts_the_metrics_the_rules_and_the_dashboard(cloud: Cloud) {
    let (a, target, token) =
        (cloud.server("a").await, Target::start().await, cloud.token("viewer").await);
    let _agent = cloud.agent("web", &a).await;
    a.api.put_check("near", &http_check(&target)).await.unwrap();
    a.api
        .put_check("far", &CheckSpec { runs_on: RunsOn::Cloud, ..http_check(&target) })
        .await
        .unwrap();
    call(&a.api, "PUT peers/far", json!({"url": target.port.url(), "token": "any"})).await.unwrap();
    put(&a, "rules/all", json!({"webhook": target.port.url()})).await;
    let scrape = async || {
        request(&a.port, "GET /metrics").bearer_auth(token.expose()).send().await?.text().await
    };
    let is_whole = |text: &String| {
        text.contains("roost_check_value{") && text.contains("roost_monitor_value{")
    };
    let metrics = eventually("there are values", scrape, is_whole).await;
    cloud.sandbox.write("metrics", &metrics);

    promtool(
        Command::new("promtool")
            .args(["check", "metrics"])
            .stdin(File::open(cloud.sandbox.path("metrics")).unwrap()),
    );
    promtool(Command::new("promtool").args(["check", "rules", RULES]));
    let rules = std::fs::read_to_string(RULES).unwrap();
    for name in rules
        .split(|c: char| !c.is_ascii_lowercase() && c != '_')
        .filter(|word| word.starts_with("roost_"))
    {
        assert!(
            metrics.contains(&format!("# TYPE {name} ")),
            "a rule uses {name}, which is not served"
        );
    }

    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let query =
        |panel: &Value| panel["targets"][0]["expr"].as_str().unwrap().replace("$job", "roost");
    let mut queries = Vec::from_iter(dashboard["panels"].as_array().unwrap().iter().map(query));
    // This cloud has one server and a peer that is none. Nothing else is wrong with it.
    let expected = ["RoostNoSpareServer", "RoostPeerDown"];
    queries.extend(
        expected.map(|name| format!(r#"ALERTS{{alertname="{name}",alertstate="firing"}}"#)),
    );
    queries.push(format!(r#"absent(ALERTS{{alertname!~"{}"}})"#, expected.join("|")));
    assert_all_find_something(&cloud, &metrics, &queries);
}

async fn logs_are_json_with_request_ids_and_no_secrets(cloud: Cloud) {
    let a = cloud.server("a --log debug --log-format json").await;
    let token = cloud.token("operator").await;
    let write = request(&a.port, "POST /api/v1/groups")
        .bearer_auth(token.expose())
        .body(r#"{"name": "east"}"#);
    let answer = write.header("x-request-id", "from-the-proxy").send().await.unwrap();
    assert_eq!(answer.headers()["x-request-id"], "from-the-proxy");
    assert_eq!(
        request(&a.port, "GET /livez").send().await.unwrap().headers()["x-request-id"].len(),
        32
    );
    let agent = cloud.agent("web --log debug", &a).await;
    a.sees_agents_home(1).await;

    let log = a.process.log();
    let lines = log
        .rsplit_once('\n')
        .unwrap()
        .0
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let created = lines.filter(|line| line["span"]["id"] == "from-the-proxy").collect::<Vec<_>>();
    assert!(created[0]["message"].as_str().unwrap().contains("east"), "{created:?}");
    let identity: Value = serde_json::from_str(&cloud.sandbox.read("web/identity.json")).unwrap();
    let told = log + &agent.log() + &a.api.get::<Value>("events").await.unwrap().to_string();
    for secret in
        [token.expose(), cloud.agent_token().await.expose(), identity["secret"].as_str().unwrap()]
    {
        assert!(!told.contains(&secret[..40]));
    }
    for file in ["roost.db", "roost.db-wal", "web", "web/identity.json"] {
        let mode =
            std::os::unix::fs::MetadataExt::mode(&cloud.sandbox.path(file).metadata().unwrap());
        assert_eq!(mode & 0o077, 0, "{file} is not private");
    }
}
