//! A plan of the fleet is made apart from its decision, and fits only the state that it was made from. A few
//! agents are planned without one.

use std::collections::BTreeSet;
use std::sync::Arc;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use roost_engine::forecast::compare;
use roost_model::AgentName;
use roost_state::groups::rebalance;
use roost_state::rehearsal::{preview, situation_of};
use roost_state::{Change, Commit, Delta, State, Undecided};

use crate::builder::{Cloud, kinds};
use crate::steps::{Step, name};

/// A cloud in which the drag that is returned has been previewed.
fn previewed() -> (Cloud, Step) {
    let mut cloud = Cloud::with(&["a", "b", "c"], 9);
    cloud.take(&Step::CreateGroup("east")).unwrap();
    cloud.take(&Step::DragServer("c", "east")).unwrap();
    let drag = Step::Drag("web-1".to_owned(), "east");
    assert!(matches!(cloud.try_once(&drag), Err(Undecided::NeedsPlan(_))));
    cloud.preview(&drag).unwrap();
    (cloud, drag)
}

#[test]
fn a_plan_outlasts_connects_verdicts_and_other_small_changes() {
    let (mut cloud, drag) = previewed();
    for step in [
        Step::Connect("web-1".to_owned(), "b"),
        Step::Die("a"),
        Step::Maintain("b"),
        Step::Monitor("east"),
    ] {
        cloud.take(&step).unwrap();
        assert_eq!(
            kinds(&cloud.try_once(&drag).unwrap())[..2],
            ["agent_regrouped", "agent_list_changed"],
            "{step:?}"
        );
    }
}

#[test]
fn a_plan_never_lands_after_a_change_to_what_it_was_made_from() {
    for step in [
        Step::Enrol(vec!["db-1".to_owned()]),
        Step::RemoveAgent("web-2".to_owned()),
        Step::Drag("web-2".to_owned(), "east"),
        Step::DragServer("b", "east"),
        Step::Start("d"),
    ] {
        let (mut cloud, drag) = previewed();
        cloud.take(&step).unwrap();
        assert!(matches!(cloud.try_once(&drag), Err(Undecided::NeedsPlan(_))), "{step:?}");
    }
}

/// Many agents with no group, and the group `east` with two of five servers and a check.
fn large() -> Cloud {
    let mut cloud = Cloud::with(&["a", "b", "c", "d", "e"], 1_100);
    for step in [
        Step::CreateGroup("east"),
        Step::DragServer("d", "east"),
        Step::DragServer("e", "east"),
        Step::Check("east"),
    ] {
        cloud.take(&step).unwrap();
    }
    cloud
}

/// The state as a server has it that has just started.
fn loaded(state: &State) -> Arc<State> {
    let groups = state.groups.values().cloned().map(Change::from);
    let servers = state.servers.values().cloned().map(Change::from);
    let agents = state.agents.values().map(|row| Change::WholeAgent(Box::new((**row).clone())));
    let commits = vec![(state.cloud.revision, groups.chain(servers).chain(agents).collect())];
    Arc::<State>::default().after(Delta { cloud: state.cloud, whole: true, commits })
}

#[test]
fn a_few_agents_among_many_need_no_plan_and_get_the_same_lists_on_every_server() {
    let (mut cloud, mut rng) = (large(), StdRng::seed_from_u64(1));
    for number in 1..=40 {
        let agent = format!("web-{}", number * 20 + rng.random_range(0..20));
        let step = match number % 4 {
            0 => Step::RemoveAgent(agent),
            1 => Step::Enrol(vec![format!("db-{number}")]),
            _ => Step::Drag(agent, "east"),
        };
        let commit = cloud.try_once(&step).unwrap();
        assert!(commit.is_planned, "{step:?} must wait while another server claims the planning");

        let other = Cloud { state: loaded(&cloud.state), ..Cloud::default() };
        let lists = |commit: &Commit| commit.after.agents.layout_digest();
        assert_eq!(lists(&other.try_once(&step).unwrap()), lists(&commit), "{step:?}");
        cloud.state = commit.after;
    }
    assert!(cloud.rehearse(rebalance).1.is_empty());
}

#[test]
fn a_preview_of_a_few_agents_says_what_a_pass_over_the_fleet_would() {
    let mut cloud = large();
    for number in 1..=12 {
        let agent = format!("web-{number}");
        let is_removed = number % 3 == 0;
        let step = match is_removed {
            true => Step::RemoveAgent(agent.clone()),
            false => Step::Drag(agent.clone(), "east"),
        };
        let commit = cloud.take(&step).unwrap();
        let preview = preview(&commit);
        let whole = compare(&situation_of(&commit.before), &situation_of(&commit.after));
        assert_eq!(preview.forecast, whole, "{step:?}");
        let gained = Vec::from_iter(preview.checks.into_iter().flat_map(|shift| shift.gained_by));
        assert_eq!(gained, Vec::from_iter((!is_removed).then(|| name::<AgentName>(&agent))));
    }
}

#[test]
fn equal_lists_and_labels_are_kept_once() {
    let mut cloud = Cloud::with(&["a", "b", "c"], 60);
    for number in 1..=60 {
        let value = ["east", "west"][number % 2];
        cloud.take(&Step::Relabel(format!("web-{number}"), "a", value)).unwrap();
    }
    for state in [loaded(&cloud.state), cloud.state] {
        let lists = BTreeSet::from_iter(state.agents.values().map(|it| it.failover_list.as_ptr()));
        let labels = BTreeSet::from_iter(state.agents.values().map(|it| Arc::as_ptr(&it.labels)));
        assert_eq!((lists.len(), labels.len()), (6, 2));
    }
}
