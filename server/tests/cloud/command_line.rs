//! Flags, variables and files, and the commands that need no running server.

use roost_client::Client;
use roost_model::Mode;
use roost_model::layout::Layout;
use roost_testkit::{Cloud, Port, Process, Sandbox};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_flag_beats_a_variable_which_beats_the_file,
    a_swarm_keeps_its_agents_identities,
    a_schema_from_the_future_is_refused,
    a_command_finds_the_database_in_a_server_s_settings,
    a_command_for_an_existing_cloud_creates_none,
}

async fn a_flag_beats_a_variable_which_beats_the_file(cloud: Cloud) {
    let settings = "weight = 2\nlease = '7s'\nmax_connections = 8\nmaintenance = true";
    cloud.sandbox.write("server.toml", settings);
    let variables = [("ROOST_WEIGHT", "3"), ("ROOST_LEASE", "8s"), ("ROOST_CONFIG", "server.toml")];
    let a = cloud.server_with("a --weight 4", |command| _ = command.envs(variables)).await;

    let shown = a.api.server("a").await.unwrap();
    assert_eq!((shown.weight.get(), shown.lease_ms, shown.connection_cap), (4, 8_000, 8));
    assert_eq!(shown.mode, Mode::Maintenance);

    let (url, token) = (a.port.url(), cloud.agent_token().await.expose());
    let settings =
        format!("name = 'web'\nserver = '{url}'\ntoken = '{token}'\n[label]\nenv = 'prod'");
    cloud.sandbox.write("agent.toml", settings);
    let _agent = cloud.sandbox.run("agent --config agent.toml");
    let agents = a.sees_agents(1, "enrolled", |agent| agent.name == "web").await;
    assert_eq!(agents[0].labels["env"], "prod");
}

async fn a_command_finds_the_database_in_a_server_s_settings(cloud: Cloud) {
    let a = cloud.server("a").await;
    cloud.sandbox.write("url", &cloud.database.url);
    cloud.sandbox.write("server.toml", "name = 'a'\ngroup = 'east'\ndatabase-url = '@url'");
    let run = |line: &str| cloud.sandbox.run(&format!("{line} --config server.toml"));

    assert_has(&run("user link").succeeds().await, &format!("{}/welcome/", a.port.url()));
    assert_has(&run("doctor").succeeds().await, "1 server and 0 agents");
    run("token create --role viewer --name reader").succeeds().await;
    run("token create --role viewer").fails_with("--name").await;
}

async fn a_command_for_an_existing_cloud_creates_none(cloud: Cloud) {
    for line in ["user link", "user reset --name ada", "authority"] {
        cloud.sandbox.run(line).fails_with("give the server's --config").await;
        assert!(!cloud.run(line).ends().await.success(), "{line}");
    }
    assert!(!cloud.sandbox.path("data").exists());

    cloud.token("viewer").await;
    cloud.run("user link").fails_with("a link would lead nowhere").await;
    let mut doctor = cloud.run("doctor");
    doctor.fails_with("problem").await;
    assert_has(&doctor.output(), "Start a server on it.");
}

async fn a_swarm_keeps_its_agents_identities(cloud: Cloud) {
    let a = cloud.server("a").await;
    let mut swarm = cloud.swarm("web", 3, &a).await;
    a.sees_agents_home(3).await;
    cloud.swarm("web", 3, &a).await.fails_with("another agent is running").await;

    swarm.stop().await;
    a.sees_agents(3, "gone", |agent| agent.server.is_none()).await;
    swarm.command.env_remove("ROOST_TOKEN");
    swarm.restart();

    let names: Vec<_> = a.sees_agents_home(3).await.into_iter().map(|agent| agent.name).collect();
    assert_eq!(names, ["web-0001", "web-0002", "web-0003"]);
}

async fn a_schema_from_the_future_is_refused(cloud: Cloud) {
    cloud.token("viewer").await;
    let mut session = cloud.database.session().await;
    session.run("INSERT INTO migrations VALUES (1000, 1000)").await;

    let port = Port::reserve();
    cloud.run(&format!("server --name a --port {port}")).fails_with("upgrade roost").await;
}

#[tokio::test]
async fn a_token_made_before_any_server_works_in_the_default_database() {
    let (sandbox, port) = (Sandbox::new(ROOST), Port::reserve());

    let printed = sandbox.run("token create --role viewer --name early").succeeds().await;
    let server = sandbox.run(&format!("server --name a --port {port}"));

    server.logs("created a new cloud").await;
    let api = Client::new(&port.url(), printed.strip_suffix('\n').unwrap().into()).unwrap();
    assert_eq!(api.status().await.unwrap().served_by, "a");
    assert!(sandbox.path("data/roost.db").exists());
}

#[tokio::test]
async fn bad_settings_name_their_cause_and_leave_nothing_behind() {
    let (sandbox, port, closed) = (Sandbox::new(ROOST), Port::reserve(), Port::reserve());
    sandbox.write("typo.toml", "leas = '5s'");
    sandbox.write("short.toml", "lease = '1s'");
    sandbox.write("broken.toml", "weight = 1\ndatabase-url = hunter2");
    let unreachable = format!("--database-url postgres://roost:hunter2@{}/db", closed.address());

    for (flags, cause) in [
        ("--name <b>", "ASCII letters"),
        ("--name a --lease 1s", "use at least 2 s"),
        ("--name a --lease 5", "a number with a unit"),
        ("--name a --weight 0", "not a valid weight"),
        ("--name a --address 0.0.0.0", "not an address that agents can dial"),
        ("--name a --max-connections 2", "6..=1000"),
        ("--name a --database-url mysql://roost:hunter2@db", "sqlite:// or postgres://"),
        (&format!("--name a {unreachable}"), "cannot open the database"),
        ("--name a --bind 0.0.0.0", "or --allow-plain-http"),
        ("--name a --tls-cert typo.toml", "go together"),
        (
            "--name a --secure-port 1 --tls-cert typo.toml --tls-key typo.toml",
            "no certificate in PEM",
        ),
        ("--name a --database-url @missing", "cannot read missing"),
        ("--name a --config typo.toml", "leas is not a setting"),
        ("--name a --config short.toml", "lease is not valid"),
        ("--name a --config broken.toml", "line 2 is not valid TOML"),
        ("--name a --config missing.toml", "missing.toml"),
    ] {
        let mut server = sandbox.run(&format!("server --port {port} {flags}"));
        server.fails_with(cause).await;
        assert!(!server.log().contains("hunter2"), "a password is shown");
    }
    for (line, cause) in [
        ("server --name a --port 70000", "use 1 to 65535"),
        ("agent --name web --server east-1", "give a server's URL"),
        ("agent --name web --label env", "KEY=VALUE"),
        ("token create --name t --role root", "possible values"),
    ] {
        sandbox.run(line).fails_with(cause).await;
    }
    assert!(!sandbox.path("data").exists());
}

fn plan(sandbox: &Sandbox, topology: impl AsRef<[u8]>) -> Process {
    sandbox.write("topology.json", topology);
    sandbox.run("plan topology.json")
}

#[tokio::test]
async fn a_plan_is_a_topology_that_plans_to_itself() {
    let sandbox = Sandbox::new(ROOST);
    let topology = json!({
        "servers": [{"name": "a"}, {"name": "b", "group": "east"}],
        "agents": [{"name": "db", "group": "east", "failover_list": ["gone"]}, {"name": "web"}],
    });

    let planned = plan(&sandbox, format!("\u{feff}{topology}")).succeeds().await;

    let layout: Layout = serde_json::from_str(&planned).unwrap();
    assert_eq!(layout.agents[0].failover_list, ["b", "a"]);
    assert_eq!(layout.agents[1].failover_list, ["a", "b"]);
    assert_eq!(plan(&sandbox, &planned).succeeds().await, planned);
}

#[tokio::test]
async fn a_malformed_topology_names_its_flaw() {
    let sandbox = Sandbox::new(ROOST);
    for (topology, cause) in [
        ("", "EOF"),
        ("{} {}", "trailing characters"),
        (r#"{"sevrers": []}"#, "unknown field `sevrers`"),
        (r#"{"servers": [{}]}"#, "missing field `name`"),
        (r#"{"servers": [{"name": "a", "weight": -1}]}"#, "servers[0].weight"),
        (r#"{"servers": [{"name": "a"}, {"name": "a"}]}"#, "a is a duplicate"),
        (r#"{"agents": [{"name": "web"}]}"#, "no servers"),
    ] {
        let mut planner = plan(&sandbox, topology);
        planner.fails_with(cause).await;
        assert_eq!(planner.output(), "");
    }
    sandbox.run("plan missing.json").fails_with("cannot plan missing.json").await;
}
