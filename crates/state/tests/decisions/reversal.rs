//! Undo takes back one change of membership, and nothing that has happened since.

use roost_model::{Assignment, Members, PacePatch, Reversal};
use roost_state::groups::{regroup, rename_group};
use roost_state::pacing::pace_rebalance;
use roost_state::rehearsal::preview;
use roost_state::reversal::reverse;

use crate::builder::Cloud;
use crate::steps::{Step, name};

const AGENTS: [&str; 4] = ["web-1", "web-2", "web-3", "web-4"];

/// The server `a` and every agent are in `east`, `b` is in `west`, and `north` is empty.
fn cloud() -> Cloud {
    let mut cloud = Cloud::with(&["a", "b"], AGENTS.len());
    for group in ["east", "west", "north"] {
        cloud.take(&Step::CreateGroup(group)).unwrap();
    }
    cloud.take(&Step::DragServer("a", "east")).unwrap();
    cloud.take(&Step::DragServer("b", "west")).unwrap();
    drag(&mut cloud, &AGENTS, "east");
    cloud
}

fn drag(cloud: &mut Cloud, agents: &[&str], group: &str) -> Reversal {
    let members = Members { agents: agents.iter().map(|it| name(it)).collect(), servers: vec![] };
    let assignments = [Assignment { group: Some(name(group)), members }];
    cloud.answer(|draft| regroup(draft, &assignments)).reversal.unwrap()
}

fn undo(cloud: &mut Cloud, reversal: &Reversal) -> String {
    cloud.answer(|draft| reverse(draft, reversal)).summary
}

fn group_of<'a>(cloud: &'a Cloud, agent: &str) -> Option<&'a str> {
    cloud.state.group_name(cloud.state.agents[agent].group_id).map(|group| group.as_str())
}

#[test]
fn an_undo_follows_a_rename() {
    let mut cloud = cloud();
    let reversal = drag(&mut cloud, &["web-1"], "west");
    cloud.answer(|draft| rename_group(draft, &name("east"), &name("orient")));
    cloud.take(&Step::CreateGroup("east")).unwrap();

    undo(&mut cloud, &reversal);
    assert_eq!(group_of(&cloud, "web-1"), Some("orient"));
}

#[test]
fn an_undo_skips_whoever_was_removed_or_moved_again() {
    let mut cloud = cloud();
    let reversal = drag(&mut cloud, &AGENTS, "west");
    drag(&mut cloud, &["web-2"], "north");
    cloud.take(&Step::RemoveAgent("web-3".to_owned())).unwrap();
    // Another agent takes the name of a removed one, and joins the same group.
    cloud.take(&Step::RemoveAgent("web-4".to_owned())).unwrap();
    cloud.take(&Step::Enrol(vec!["web-4".to_owned()])).unwrap();
    drag(&mut cloud, &["web-4"], "west");

    let said = undo(&mut cloud, &reversal);
    assert!(said.starts_with("Moved web-1 to east."), "{said}");
    assert!(said.contains("Skipped web-2: moved again since."), "{said}");
    assert!(said.contains("Skipped web-3 and web-4: removed since."), "{said}");
    assert_eq!(
        ["web-1", "web-2", "web-4"].map(|agent| group_of(&cloud, agent)),
        ["east", "north", "west"].map(Some)
    );
}

#[test]
fn an_undo_with_nowhere_to_go_says_so() {
    let mut cloud = cloud();
    let reversal = drag(&mut cloud, &["web-1"], "west");
    cloud.take(&Step::DeleteGroup("east")).unwrap();

    assert_eq!(
        undo(&mut cloud, &reversal),
        "Nothing was moved back. Skipped web-1: the former group has been deleted."
    );
    assert_eq!(group_of(&cloud, "web-1"), Some("west"));
}

#[test]
fn an_undo_that_a_pause_holds_warns_before_and_says_so_after() {
    let mut cloud = cloud();
    // The agents that are connected to `b` keep the rebalance under way.
    let is_on_a = |agent: &&str| {
        cloud.state.agents[*agent].link.as_ref().is_some_and(|link| link.server.as_str() == "a")
    };
    let agent = AGENTS.into_iter().find(is_on_a).unwrap();
    drag(&mut cloud, &[agent], "west");
    let reversal = drag(&mut cloud, &[agent], "east");
    let pause = PacePatch { per_minute: None, paused: Some(true) };
    let rebalance = cloud.answer(|draft| pace_rebalance(draft, pause));
    assert_eq!(rebalance.groups, ["east".parse().ok()]);

    let held = "The rebalance is paused, so nobody moves until it is resumed.";
    let (outcome, commit) = cloud.rehearse(|draft| reverse(draft, &reversal));
    assert_eq!(preview(&commit).cautions, [held]);
    assert!(outcome.summary.ends_with(held), "{}", outcome.summary);
}
