//! Membership from a spreadsheet, and tables to one.

use roost_model::{LARGEST_FILE, Outcome};
use roost_testkit::{Cloud, Server};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite, postgres]: a_sheet_is_imported_however_it_was_saved }
test_on! { [sqlite]: an_ambiguous_sheet_changes_nothing, a_table_is_exported_whole_and_harmless }

async fn groups(through: &Server) -> Vec<String> {
    let agents = through.api.agents().await.unwrap();
    agents.iter().map(|it| it.group.as_ref().map_or("none".into(), ToString::to_string)).collect()
}

async fn a_sheet_is_imported_however_it_was_saved(cloud: Cloud) {
    let a = cloud.server("a --group east").await;
    let _agents = cloud.swarm("web", 3, &a).await;
    a.sees_agents_home(3).await;
    let shell = cloud.terminal(&a).await;
    let clean = "agent,group\nweb-0001,east\nweb-0002,north\n";
    let preview = async |file: &str| {
        a.api.upload::<Value>("imports?dry_run=true", file.into()).await.unwrap()
    };

    let expected = preview(clean).await;
    for saved in [
        "\u{feff}GROUP;Rack;Agent\r\neast;4,5;web-0001\r\n;;\r\nnorth;;web-0002\r\n",
        "Fleet, March\n\n Agent \t Group \n Web-0001 \t East\n\nweb-0002\t\"north\"\nweb-0001\teast",
    ] {
        assert_eq!(preview(saved).await, expected, "{saved:?}");
    }
    assert_eq!(groups(&a).await, ["none"; 3]);

    cloud.sandbox.write("fleet.csv", clean);
    assert_has(&shell.says("import fleet.csv").await, "Created north.");
    assert_eq!(groups(&a).await, ["east", "north", "none"]);
    assert_has(&shell.says("import fleet.csv").await, "nothing changed");

    cloud.sandbox.write("backup.csv", shell.says("agents --csv").await);
    let all = json!({"agents": ["web-0001", "web-0002", "web-0003"]});
    call(&a.api, "POST groups/north/members", all).await.unwrap();
    shell.says("import backup.csv").await;
    assert_eq!(groups(&a).await, ["east", "north", "none"]);
}

async fn an_ambiguous_sheet_changes_nothing(cloud: Cloud) {
    let a = cloud.server("a").await;
    let _agents = cloud.swarm("web", 2, &a).await;
    a.sees_agents_home(2).await;
    let shell = cloud.terminal(&a).await;

    let sheet = "Title\nagent,group\nweb-0001,east\n\nghost,east\nweb-0001,west\nweb-0002,a b\nweb-0002,east.\n";
    cloud.sandbox.write("fleet.csv", sheet);
    let said = shell.exits(1, "import fleet.csv").await;
    assert_has(&said, "line 5 names \"ghost\", which is no agent");
    assert_has(&said, "line 6 puts web-0001 in west, but line 3 puts it in east");
    assert_has(&said, "line 7 has a bad group");
    assert_has(&said, "line 8 would create the group \"east.\"");

    let huge = format!("agent,group\n{}", "web-0001,east\n".repeat(LARGEST_FILE / 14));
    cloud.sandbox.write("huge.csv", &huge);
    assert_has(&shell.exits(1, "import huge.csv").await, "at most 4 MiB");
    assert_refused(a.api.upload::<Outcome>("imports", huge.into()).await, 413, "at most 4 MiB");
    assert_eq!(a.api.groups().await.unwrap(), []);
}

async fn a_table_is_exported_whole_and_harmless(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b"]).await;
    call(&a.api, "PATCH servers/b", json!({"mode": "maintenance", "reason": "=1+1"}))
        .await
        .unwrap();
    let events = a.api.csv("events?q=kind:maintenance_started").await.unwrap();
    assert_eq!(events.lines().count(), 2);
    assert_has(&events, ",\"'=1+1\",");
    assert_has(&a.api.csv("master?table=standbys").await.unwrap(), "\"maintenance\",\"b\"");
    let no_alerts = a.api.csv("alerts?q=nothing").await.unwrap();
    assert!(no_alerts.lines().count() == 1 && no_alerts.contains("\"severity\""), "{no_alerts}");
    assert_refused(a.api.csv("master").await, 400, "Only a list");
    assert_refused(a.api_for(&"wrong".into()).csv("events").await, 401, "");

    let names = (0..1_001).map(|n| (format!("g{n:04}"), json!({})));
    call(&a.api, "PUT configuration", json!({"groups": Value::from_iter(names)})).await.unwrap();
    let groups = a.api.csv("groups?limit=5").await.unwrap();
    assert_eq!(
        (groups.lines().count(), groups.lines().last()),
        (1_002, Some("\"g1000\",\"\",0,\"\",0"))
    );
}
