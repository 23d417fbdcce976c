//! Labels from three sources, the rules that read them, and the pins that outrank those.

use roost_model::{Assignment, ChangeOptions, Configuration, LabelSource, Labels, Members};
use roost_state::agent_edits::edit_agents;
use roost_state::agents::{enrol, remove_chosen};
use roost_state::checks::put_check;
use roost_state::configuration::{apply_configuration, export_configuration};
use roost_state::groups::regroup;
use roost_state::rehearsal::{preview, with_options};
use roost_state::reports::{read_agent, search_agents, whereabouts};
use roost_state::reversal::reverse;
use roost_state::{Context, Heartbeats, Undecided, decide};
use serde_json::{Value, from_value, json};

use crate::builder::Cloud;
use crate::steps::{Step, admin, applicant, name};

/// `a` is in `east` and `b` in `west`, whose rule is `dc=west`. Four agents are in no group.
fn cloud() -> Cloud {
    let mut cloud = Cloud::with(&["a", "b"], 4);
    for (server, group) in [("a", "east"), ("b", "west")] {
        take(&mut cloud, [Step::CreateGroup(group), Step::DragServer(server, group)]);
    }
    take(&mut cloud, [Step::Rule("west", "dc=west", 0)]);
    cloud
}

fn take<const N: usize>(cloud: &mut Cloud, steps: [Step; N]) {
    steps.iter().for_each(|step| drop(cloud.take(step).unwrap()));
}

fn web() -> String {
    "web-1".to_owned()
}

/// "west rule b": its group, the reason for that, and its primary if it has a group.
fn place(cloud: &Cloud, agent: &str) -> String {
    let agent = read_agent(&cloud.state, &name(agent), cloud.now).unwrap();
    match (&agent.group, agent.group_source) {
        (Some(group), Some(source)) => format!("{group} {source} {}", agent.failover_list[0]),
        (_, source) => format!("none{}", source.map(|it| format!(" {it}")).unwrap_or_default()),
    }
}

fn why(cloud: &Cloud) -> String {
    whereabouts(&cloud.state, &name("web-1"), cloud.now, &Heartbeats::default())
        .unwrap()
        .group_reason
}

fn apply(cloud: &mut Cloud, file: &Value) -> Vec<String> {
    let file: Configuration = from_value(file.clone()).unwrap();
    cloud.answer(|draft| apply_configuration(draft, &admin(), &file)).events
}

#[test]
fn an_operator_s_label_covers_the_token_s_which_covers_the_host_s() {
    let mut cloud = cloud();
    let mut new = applicant("db", 0);
    new.labels = name::<Labels>("DC=host role=db").into();
    new.token.enrolment.labels = name::<Labels>("dc=west").into();
    new.token.group_id = Some(cloud.state.group(&name("east")).unwrap().id);
    cloud.answer(|draft| enrol(draft, std::slice::from_ref(&new)));
    let labels = |cloud: &Cloud| {
        let agent = read_agent(&cloud.state, &name("db"), cloud.now).unwrap();
        assert_eq!((agent.labels.len(), agent.label_sources["role"]), (2, LabelSource::Host));
        (agent.labels["dc"].clone(), agent.label_sources["dc"])
    };
    assert_eq!(labels(&cloud), ("west".to_owned(), LabelSource::Token));
    assert_eq!(place(&cloud, "db"), "west rule b", "its first list follows the rule");

    take(&mut cloud, [Step::Label("db".to_owned(), Some("moon"))]);
    assert_eq!(labels(&cloud), ("moon".to_owned(), LabelSource::Operator));
    assert_eq!(place(&cloud, "db"), "east enrolment a");
    take(&mut cloud, [Step::Label("db".to_owned(), None)]);
    assert_eq!(place(&cloud, "db"), "west rule b");
    take(&mut cloud, [Step::DeleteGroup("west")]);
    assert_eq!(place(&cloud, "db"), "east enrolment a");
}

#[test]
fn an_edit_names_the_host_s_label_that_it_covers_or_uncovers() {
    let mut cloud = cloud();
    take(&mut cloud, [Step::Relabel(web(), "a", "east")]);
    let mut relabel = |value| {
        let commit = cloud.take(&Step::Label(web(), value)).unwrap();
        let event = commit.history.events.last().unwrap();
        let change = event.changes.iter().find(|it| it.field == "label dc").unwrap();
        (change.before.clone().unwrap(), change.after.clone().unwrap(), event.summary.clone())
    };
    assert_eq!(relabel(Some("moon")).0, "east (the host's)");
    let (_, after, summary) = relabel(None);
    assert_eq!(after, "east (the host's)");
    assert!(summary.ends_with("dc=east now counts for web-1."), "{summary}");
}

#[test]
fn an_agent_follows_the_labels_of_its_host() {
    let mut cloud = cloud();
    take(&mut cloud, [Step::Relabel(web(), "a", "west"), Step::FollowLabels]);
    assert_eq!(place(&cloud, "web-1"), "west rule b");
    take(&mut cloud, [Step::Relabel(web(), "a", "moon"), Step::FollowLabels]);
    assert_eq!(place(&cloud, "web-1"), "none");
}

#[test]
fn of_two_rules_the_higher_priority_wins_and_then_the_first_name() {
    let mut cloud = cloud();
    take(&mut cloud, [Step::Label(web(), Some("west")), Step::Rule("east", "dc=*", 0)]);
    assert_eq!(
        why(&cloud),
        "It is in east by that group's rule, “dc=*”. The rule of west matches too, but east comes first by name."
    );
    let shown = preview(&cloud.preview(&Step::Rule("west", "dc=west", 1)).unwrap());
    assert_eq!(
        shown.events,
        ["Set the rule of west to “dc=west”, with priority 1. web-1 changed group."]
    );
    take(&mut cloud, [Step::Rule("west", "dc=west", 1)]);
    assert_eq!(place(&cloud, "web-1"), "west rule b");
    take(&mut cloud, [Step::DeleteGroup("west")]);
    assert_eq!(place(&cloud, "web-1"), "east rule a");
}

#[test]
fn a_drag_pins_until_it_is_undone_or_unpinned() {
    let mut cloud = cloud();
    take(&mut cloud, [Step::Label(web(), Some("west"))]);
    let drag = [Assignment {
        group: None,
        members: Members { agents: vec![name("web-1")], servers: vec![] },
    }];
    let reversal = cloud.answer(|draft| regroup(draft, &drag)).reversal.unwrap();
    assert_eq!(place(&cloud, "web-1"), "none pin");
    cloud.answer(|draft| reverse(draft, &reversal));
    assert_eq!(place(&cloud, "web-1"), "west rule b");

    take(
        &mut cloud,
        [Step::Drag(web(), "east"), Step::Rule("west", "name:*", 9), Step::FollowLabels],
    );
    assert_eq!(place(&cloud, "web-1"), "east pin a");
    assert!(why(&cloud).ends_with("Unpinned, it would go to west."));
    assert_eq!(search_agents(&cloud.state, "is:group_pinned", cloud.now).unwrap().len(), 1);
    take(&mut cloud, [Step::Pin(web(), false)]);
    assert_eq!(place(&cloud, "web-1"), "west rule b");
}

#[test]
fn a_host_cannot_label_its_way_to_a_secret() {
    let mut cloud = cloud();
    let spec = json!({"kind": "http", "target": "http://192.0.2.1/?key=${secret:key}", "interval_ms": 1000, "query": "group:west"});
    take(&mut cloud, [Step::Secret("key")]);
    cloud.answer(|draft| put_check(draft, &name("shop"), from_value(spec.clone()).unwrap(), false));
    let runs = |cloud: &Cloud| {
        cloud.state.runs(&cloud.state.agents["web-1"], cloud.state.check(&name("shop")).unwrap())
    };

    take(&mut cloud, [Step::Relabel(web(), "a", "west")]);
    let cautions = preview(&cloud.preview(&Step::FollowLabels).unwrap()).cautions;
    assert!(
        cautions.iter().any(|it| it.starts_with("The check shop has a secret")),
        "{cautions:?}"
    );
    take(&mut cloud, [Step::FollowLabels]);
    assert!(!runs(&cloud) && why(&cloud).contains("shop"));
    for (vouch, undo) in [
        (Step::Label(web(), Some("west")), Step::Label(web(), None)),
        (Step::Pin(web(), true), Step::Pin(web(), false)),
    ] {
        let shifts = preview(&cloud.take(&vouch).unwrap()).checks;
        assert!(runs(&cloud) && shifts[0].gained_by == ["web-1"]);
        take(&mut cloud, [undo]);
        assert!(!runs(&cloud));
    }
}

#[test]
fn a_rule_that_could_flap_or_is_half_typed_is_refused() {
    for (query, cause) in
        [("state:home", "not state:"), ("group:east", "not group:"), ("dc= role=db", "no value")]
    {
        let refusal = cloud().take(&Step::Rule("east", query, 0)).unwrap_err();
        assert!(refusal.detail.contains(cause), "{refusal}");
    }
}

#[test]
fn a_search_edits_all_its_matches_and_a_removal_only_those_that_were_previewed() {
    let mut cloud = cloud();
    let edit =
        from_value(json!({"query": "address:192.0.2.0/24 -name:web-4", "labels": {"dc": "west"}}))
            .unwrap();
    cloud.answer(|draft| edit_agents(draft, &edit));
    assert_eq!(search_agents(&cloud.state, "group:west 192.0.2.7", cloud.now).unwrap().len(), 3);

    take(&mut cloud, [Step::Stop(web())]);
    let removal = from_value(json!({"query": "state:down"})).unwrap();
    let (_, commit) = cloud.rehearse(|draft| remove_chosen(draft, &removal));
    let options =
        ChangeOptions { if_version: Some(preview(&commit).version), ..ChangeOptions::default() };
    cloud.rehearse(|draft| with_options(draft, &options, |draft| remove_chosen(draft, &removal)));

    take(&mut cloud, [Step::Stop("web-2".to_owned())]);
    cloud.rehearse(|draft| remove_chosen(draft, &removal));
    let context = Context { now: cloud.now, plans: cloud.plans.clone(), ..Context::default() };
    let late = decide(cloud.state.clone(), context, |draft| {
        with_options(draft, &options, |draft| remove_chosen(draft, &removal))
    });
    assert!(matches!(late, Err(Undecided::Refused(problem)) if problem.is_stale()));
}

#[test]
fn a_file_holds_rules_and_labels_without_naming_a_host() {
    let mut cloud = cloud();
    take(&mut cloud, [Step::Drag("web-2".to_owned(), "west")]);
    let file = json!({
        "groups": {"east": {"query": "tier=front", "priority": 2, "agents": []}, "west": {"agents": []}},
        "labels": [{"query": "name:web-*", "set": {"dc": "west"}}, {"query": "name:*-1", "set": {"tier": "front"}}],
    });
    assert!(!apply(&mut cloud, &file).is_empty());
    assert_eq!(["web-1", "web-2"].map(|it| place(&cloud, it)), ["east rule a", "west rule b"]);
    assert_eq!(apply(&mut cloud, &file), [""; 0]);

    take(&mut cloud, [Step::Drag("web-3".to_owned(), "east"), Step::Visit("spot".to_owned())]);
    take(&mut cloud, [Step::Drag("spot".to_owned(), "east")]);
    let exported = json!(export_configuration(&cloud.state, &admin()));
    assert_eq!(
        exported["groups"]["east"],
        json!({"query": "tier=front", "priority": 2, "servers": ["a"], "agents": ["web-3"]})
    );
    assert_eq!((&exported["labels"], &exported["agents"]), (&file["labels"], &Value::Null));
    assert_eq!(apply(&mut cloud, &exported), [""; 0]);

    apply(&mut cloud, &json!({"agents": {"web-1": {"labels": {"dc": "west", "tier": "back"}}}}));
    let exported = json!(export_configuration(&cloud.state, &admin()));
    assert_eq!(exported["labels"], file["labels"]);
    assert_eq!(exported["agents"], json!({"web-1": {"labels": {"tier": "back"}}}));

    apply(&mut cloud, &json!({"prune": true, "groups": {"west": {}}}));
    assert!(cloud.state.agents.values().all(|it| it.labels.is_empty() && it.group_id.is_none()));
    apply(&mut cloud, &exported);
    assert_eq!(json!(export_configuration(&cloud.state, &admin())), exported);
}
