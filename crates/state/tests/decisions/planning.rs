//! A plan is made apart from its decision, and fits only the state that it was made from.

use roost_state::Undecided;

use crate::builder::{Cloud, kinds};
use crate::steps::Step;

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
