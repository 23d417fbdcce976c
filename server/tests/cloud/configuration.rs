//! `roost export` and `roost apply`

use roost_testkit::Cloud;
use serde_json::json;

use crate::support::*;

test_on! { [sqlite, postgres]: a_file_is_applied_once_and_exported_again }
test_on! { [sqlite]: a_bad_file_changes_nothing }

const FILE: &str = r#"
[servers.a]
weight = 3
capacity = 50

[groups.east]
servers = ["a", "b"]
agents = ["web-0001", "web-0002", "web-0003", "web-0004"]

[checks.disk]
kind = "host"
interval_ms = 60000
query = "group:east nobody"
disk_percent = { warning = 70 }

[checks.door]
kind = "tcp"
target = "TARGET"
interval_ms = 60000
runs_on = "cloud"
group = "east"

[rules.page]
query = "check:nothing"
webhook = "http://TARGET/hunter2"
"#;

async fn a_file_is_applied_once_and_exported_again(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b"]).await;
    let _agents = cloud.swarm("web", 4, &a).await;
    a.sees_agents_home(4).await;
    let (shell, before) = (cloud.terminal(&a).await, a.api.configuration().await.unwrap());
    let file = FILE.replace("TARGET", &a.port.address().to_string());
    cloud.sandbox.write("cloud.toml", format!("\u{feff}{}", file.replace('\n', "\r\n")));

    let preview = shell.says("apply cloud.toml --dry-run").await;
    assert_has(&preview, "1 agent would move to a.");
    assert_eq!(a.api.configuration().await.unwrap(), before);
    let version = preview.split_whitespace().last().unwrap();
    assert_has(
        &shell.says(&format!("apply cloud.toml --if-version {version}")).await,
        "signs with this key",
    );
    a.sees_agents_home(4).await;
    assert_eq!(loads(&a).await, [3, 1]);
    assert_eq!(a.api.check("disk").await.unwrap().spec.disk_percent.unwrap().warning, Some(70.0));

    let exported = shell.says("export").await;
    assert_has(&exported, "[rules.page]");
    assert!(!exported.contains("hunter2"), "{exported}");
    cloud.sandbox.write("again.toml", &exported);
    cloud.sandbox.write("again.json", shell.says("export --json").await);
    let events = a.api.events("").await.unwrap();
    for file in ["cloud.toml", "again.toml", "again.json"] {
        assert_has(&shell.says(&format!("apply {file}")).await, "nothing changed");
        assert_eq!(shell.says(&format!("apply {file} --dry-run")).await, "Nothing would change.\n");
    }
    assert_eq!(a.api.events("").await.unwrap(), events);

    call(&a.api, "PATCH servers/b", json!({"weight": 9})).await.unwrap();
    a.api.delete("groups/east").await.unwrap();
    a.api.delete("checks/disk").await.unwrap();
    shell.says("apply again.toml").await;
    assert_eq!(shell.says("export").await, exported);
}

async fn a_bad_file_changes_nothing(cloud: Cloud) {
    let a = cloud.server("a").await;
    let (shell, before) = (cloud.terminal(&a).await, a.api.configuration().await.unwrap());
    for (fault, cause) in [
        ("[servers.a]\nwieght = 2", "line 3: unknown field `wieght`"),
        ("[servers.a]\nweight = 0", "line 3: 0 is not a valid weight"),
        ("[groups.west]\nagents = [\"ghost\"]", "does not have the agent ghost"),
        ("servers = [\"a\"]\n[groups.west]\nservers = [\"a\"]", "two groups"),
        ("[groups.East]", "The name is taken"),
        (
            "[checks.c]\nkind = \"tcp\"\ninterval_ms = 5",
            "In checks.c: interval_ms must be from 100",
        ),
        ("[rules.r]\ndestination = \"none\"", "In rules.r: destination names no destination"),
    ] {
        cloud.sandbox.write("bad.toml", format!("[groups.east]\n{fault}"));
        assert_has(&shell.exits(1, "apply bad.toml").await, cause);
    }
    cloud.sandbox.write("empty.toml", "");
    assert_has(&shell.exits(1, "apply empty.toml").await, "it is empty");
    assert_eq!(a.api.configuration().await.unwrap(), before);

    let viewer = a.api_for(&cloud.token("viewer").await);
    assert_refused(call(&viewer, "PUT configuration", json!({})).await, 403, "operator");
}
