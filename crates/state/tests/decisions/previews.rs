//! A preview tells all that a change would do, including what shows only later.

use roost_model::{NewCommand, Preview, ServerPatch};
use roost_state::commands::{Dispatch, send_command};
use roost_state::rehearsal::preview;
use roost_state::servers::patch_server;
use serde_json::{Value, from_value, json};

use crate::builder::Cloud;
use crate::steps::{Step, name};

/// Four agents on `a`, and four on `b`.
fn cloud() -> Cloud {
    Cloud::with(&["a", "b"], 8)
}

/// The preview of an edit of `a`.
fn of_edit(cloud: &Cloud, patch: Value) -> Preview {
    let patch: ServerPatch = from_value(patch).unwrap();
    preview(&cloud.rehearse(|draft| patch_server(draft, &name("a"), &patch)).1)
}

fn of_switch(cloud: &Cloud, server: &str) -> Preview {
    let command = json!({"action": "failover-switch", "server": server, "to": "all"});
    let command: NewCommand = from_value(command).unwrap();
    let ((), commit) =
        cloud.rehearse(|draft| send_command(draft, Dispatch::of(&command)?, &command.to, None));
    preview(&commit)
}

#[test]
fn an_edit_of_an_absent_server_tells_of_its_return() {
    for absence in [Step::Maintain("a"), Step::Die("a")] {
        let mut cloud = cloud();
        cloud.take(&absence).unwrap();
        for number in 1..=8 {
            cloud.take(&Step::Connect(format!("web-{number}"), "b")).unwrap();
        }

        let preview = of_edit(&cloud, json!({"weight": 3, "capacity": 5}));
        assert_eq!(
            preview.forecast.summary,
            "No agent would move now. When a returns it would hold 6 agents, instead of 4.",
            "{absence:?}"
        );
        assert_eq!(preview.cautions, ["a would be 1 agent over its capacity when it returns."]);
    }
}

#[test]
fn a_capacity_below_the_load_is_a_caution() {
    let cloud = cloud();
    assert_eq!(of_edit(&cloud, json!({"capacity": 4})).cautions, [""; 0]);
    assert_eq!(
        of_edit(&cloud, json!({"capacity": 2})).cautions,
        ["a would be 2 agents over its capacity."]
    );
}

#[test]
fn an_endpoint_that_a_running_server_does_not_have_is_a_caution() {
    let mut cloud = cloud();
    for (patch, caution) in [
        (json!({"port": 7999}), "a is running and listens on port 7080."),
        (json!({"secure_port": 7443}), "a is running and has no secure port."),
        (json!({"address": "other.example"}), "a was started with the address a.example."),
    ] {
        let cautions = of_edit(&cloud, patch).cautions;
        assert!(cautions.iter().any(|it| it.starts_with(caution)), "{cautions:?}");
    }

    cloud.take(&Step::Die("a")).unwrap();
    assert_eq!(of_edit(&cloud, json!({"port": 7999})).cautions, [""; 0]);
}

#[test]
fn a_switch_tells_who_would_move_and_why_nobody_could() {
    let mut cloud = cloud();
    assert_eq!(of_switch(&cloud, "a").forecast.summary, "4 agents would move to a.");
    assert_eq!(of_switch(&cloud, "c").cautions, ["This cloud has no server named c."]);

    cloud.take(&Step::Maintain("a")).unwrap();
    let refused = of_switch(&cloud, "a");
    assert_eq!(refused.forecast.summary, "No agent would move.");
    assert_eq!(refused.cautions, ["a takes no agents now, so none could switch to it."]);
}
