//! In a fleet whose beats are slowed, nothing is concluded before the beats could have shown it.

use std::time::Duration;

use roost_engine::alerting::Trigger;
use roost_model::{AgentState, CheckStatus, Slowdown, Time};
use roost_state::agents::enrol;
use roost_state::alerting::{StoredTroubles, find_conditions};
use roost_state::departures::absences;
use roost_state::reports::read_agent;
use roost_state::rows::{AgentRow, LatestRow};
use roost_state::{Change, Delta, Heartbeats};

use crate::alert_scene::Scene;
use crate::builder::Cloud;
use crate::steps::{Step, applicant, latest, name};

/// Adds copies of `web-1` until a silent server is noticed 3 s later than usual, and a silent agent 15 s later.
fn grow(cloud: &mut Cloud) {
    let (model, mut next) = (AgentRow::clone(&cloud.state.agents["web-1"]), cloud.state.cloud);
    let copy = |n| Change::from(AgentRow { name: name(&format!("copy-{n}")), ..model.clone() });
    next.revision += 1;
    let commits = vec![(next.revision, (0..11_000).map(copy).collect())];
    cloud.state = cloud.state.after(Delta { cloud: next, whole: false, commits });
    assert_eq!(cloud.state.agents.slowdown(), Slowdown(2));
}

fn triggers(cloud: &Cloud, results: Vec<LatestRow>) -> Vec<Trigger> {
    let stored = Some(StoredTroubles { results, ..StoredTroubles::default() });
    let found =
        find_conditions(&cloud.state, cloud.now, &Heartbeats::default(), stored, None, Vec::new());
    found.into_values().map(|condition| condition.trigger).collect()
}

fn after(seconds: u64) -> Trigger {
    Trigger::After(Duration::from_secs(seconds))
}

#[test]
fn the_agent_grace_leaves_as_long_to_find_a_server_as_in_a_small_fleet() {
    let mut cloud = Cloud::with(&["a"], 2);
    cloud.take(&Step::Disconnect("web-2".to_owned())).unwrap();
    grow(&mut cloud);
    assert_eq!(triggers(&cloud, Vec::new()), [after(63)]);
    let state_after = |seconds| {
        let then = cloud.now + Duration::from_secs(seconds);
        read_agent(&cloud.state, &name("web-2"), then).unwrap().state
    };
    assert_eq!([62, 63].map(state_after), [AgentState::Searching, AgentState::Down]);
}

#[test]
fn an_ephemeral_agent_is_not_removed_while_it_may_still_wait_on_a_silent_server() {
    let mut cloud = Cloud::with(&["a"], 1);
    let mut brief = applicant("spot", 0);
    brief.token.enrolment.ephemeral_ms = Some(1_000);
    cloud.answer(|draft| enrol(draft, std::slice::from_ref(&brief)));
    grow(&mut cloud);
    assert_eq!(absences(&cloud.state, Time::default())[0].1, after(33));
}

#[test]
fn a_silent_agent_is_missed_before_its_overdue_results_are_alerts() {
    let Scene { mut cloud, .. } = Scene::new(&["a"], 3);
    let last = latest("web-1", "all", CheckStatus::Ok, "fine", cloud.now);
    cloud.now = cloud.now + Duration::from_mins(1);
    grow(&mut cloud);
    assert_eq!(triggers(&cloud, vec![last]), [after(75)]);
}
