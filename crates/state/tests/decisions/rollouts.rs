//! A rollout's steps, and all that makes it halt.

use std::sync::Arc;
use std::time::Duration;

use roost_model::{
    AlertKind, AlertSubject, CheckStatus, Mode, NewRollout, Rollout, RolloutPatch, RolloutState,
    ServerPatch,
};
use roost_state::alerting::new_alert;
use roost_state::rollouts::{
    begin_rollout, current_rollout, end_rollout, patch_rollout, rollout_rest,
};
use roost_state::rows::{AgentRow, Duty, Link};
use roost_state::servers::patch_server;
use roost_state::{AgentChange, Change, Delta};

use crate::builder::Cloud;
use crate::steps::{Step, name};

fn take(cloud: &mut Cloud, steps: &[Step]) {
    steps.iter().for_each(|step| drop(cloud.take(step).unwrap()));
}

/// Has the master look at the rollout, and returns it as it then is.
fn roll(cloud: &mut Cloud) -> Rollout {
    let commit = cloud.take(&Step::Roll).unwrap();
    let written = commit.changes.iter().find_map(|change| match change {
        Change::Rollout(row) => Some(row.rollout.clone()),
        _ => None,
    });
    written.unwrap_or_else(|| cloud.state.rollout.as_ref().unwrap().rollout.clone())
}

/// `running: b draining, c pending`.
fn outline(rollout: &Rollout) -> String {
    let turns = rollout.servers.iter().map(|it| format!("{} {}", it.server, it.step));
    format!("{}: {}", rollout.state, Vec::from_iter(turns).join(", "))
}

fn set_paused(cloud: &mut Cloud, paused: bool) -> Rollout {
    let id = cloud.state.rollout.as_ref().unwrap().id;
    cloud.answer(|draft| patch_rollout(draft, id, RolloutPatch { paused: Some(paused) }))
}

/// Moves each agent to its best server that takes agents, as steering would.
fn steer(cloud: &mut Cloud) {
    let state = Arc::clone(&cloud.state);
    for agent in state.agents.values() {
        let best =
            agent.failover_list.iter().find(|it| state.servers[*it].accepts_agents()).unwrap();
        let best = ["a", "b", "c"].into_iter().find(|it| best == it).unwrap();
        if state.connection(agent).is_none_or(|link| link.server != best) {
            take(cloud, &[Step::Connect(agent.name.to_string(), best)]);
        }
    }
}

fn finish_drain(cloud: &mut Cloud, server: &'static str) -> Rollout {
    steer(cloud);
    take(cloud, &[Step::Maintain(server)]);
    roll(cloud)
}

/// Restarts a drained server, and lets it prove healthy.
fn restart(cloud: &mut Cloud, server: &'static str) -> Rollout {
    take(cloud, &[Step::Die(server), Step::Start(server)]);
    assert_eq!(roll(cloud).waiting_for, None);
    assert_eq!(cloud.state.servers[server].mode(), Mode::Maintenance);
    cloud.now = cloud.now + Duration::from_secs(3);
    roll(cloud)
}

/// Three servers, of which `b` is drained.
fn waiting_for_b() -> Cloud {
    let mut cloud = Cloud::with(&["a", "b", "c"], 6);
    roll(&mut cloud);
    assert_eq!(finish_drain(&mut cloud, "b").waiting_for, Some(name("b")));
    cloud
}

#[test]
fn each_server_has_its_turn_and_its_agents_back_before_the_next() {
    let mut cloud = Cloud::with(&["a", "b"], 4);
    assert_eq!(outline(&roll(&mut cloud)), "running: b draining, a pending");
    assert_eq!(roll(&mut cloud).waiting_for, None);
    assert_eq!(finish_drain(&mut cloud, "b").waiting_for, Some(name("b")));
    assert_eq!(outline(&restart(&mut cloud, "b")), "running: b returning, a pending");
    assert!(cloud.take(&Step::Roll).unwrap().is_empty());
    steer(&mut cloud);
    assert_eq!(outline(&roll(&mut cloud)), "running: b done, a draining");

    finish_drain(&mut cloud, "a");
    assert_eq!(cloud.state.master(), Some(&name("b")));
    restart(&mut cloud, "a");
    steer(&mut cloud);
    assert_eq!(outline(&roll(&mut cloud)), "done: b done, a done");
    assert!(cloud.state.rollout.is_none());
}

#[test]
fn it_says_when_the_drained_server_has_stopped_and_not_come_back() {
    let mut cloud = waiting_for_b();
    assert_eq!(roll(&mut cloud).summary, "b is drained. Restart it now.");
    take(&mut cloud, &[Step::Die("b")]);
    assert_eq!(roll(&mut cloud).summary, "b has stopped, and has not come back yet.");
}

#[test]
fn it_is_refused_unless_every_named_server_is_in_service_and_can_be_spared() {
    let refusal = |cloud: &mut Cloud| cloud.take(&Step::Roll).unwrap_err().detail;
    assert!(refusal(&mut Cloud::with(&["a"], 1)).contains("nowhere to go"));

    let mut cloud = Cloud::with(&["a", "b", "c"], 6);
    take(&mut cloud, &[Step::Die("c")]);
    assert!(refusal(&mut cloud).starts_with("c is down."));
    let request =
        NewRollout { servers: Some(["a", "b", "a"].map(name).into()), ..NewRollout::default() };
    cloud.answer(|draft| begin_rollout(draft, &request));
    assert_eq!(outline(&roll(&mut cloud)), "running: b draining, a pending");
}

#[test]
fn it_halts_while_another_server_is_out_and_then_goes_on_by_itself() {
    let mut cloud = waiting_for_b();
    take(&mut cloud, &[Step::Die("a")]);
    let halted = roll(&mut cloud);
    assert_eq!(outline(&halted), "halted: b drained, a pending, c pending");
    assert_eq!((halted.waiting_for, halted.troubles), (None, vec!["a is down.".to_owned()]));

    take(&mut cloud, &[Step::Start("a")]);
    assert_eq!(roll(&mut cloud).waiting_for, Some(name("b")));
}

#[test]
fn a_new_alert_halts_it_and_its_drain_until_an_operator_has_it_go_on() {
    let mut cloud = Cloud::with(&["a", "b"], 4);
    let open_alert = |cloud: &mut Cloud, kind| {
        cloud.now = cloud.now + Duration::from_secs(1);
        let alert = new_alert(
            uuid::Uuid::new_v4(),
            AlertSubject::of(kind),
            CheckStatus::Critical,
            format!("{kind}."),
            cloud.now,
        );
        let mut row = cloud.state.cloud;
        row.revision += 1;
        let commits = vec![(row.revision, vec![alert.into()])];
        cloud.state = cloud.state.after(Delta { cloud: row, whole: false, commits });
    };
    let is_drain_paused = |cloud: &Cloud| matches!(cloud.state.servers["b"].duty, Duty::Draining { pace, .. } if pace.paused);
    open_alert(&mut cloud, AlertKind::PeerDown);
    roll(&mut cloud);
    open_alert(&mut cloud, AlertKind::StorageFailing);
    assert_eq!(roll(&mut cloud).troubles, ["An alert has opened: storage_failing."]);
    assert!(is_drain_paused(&cloud));

    assert_eq!(set_paused(&mut cloud, false).state, RolloutState::Running);
    assert!(!is_drain_paused(&cloud));
}

#[test]
fn a_crash_after_a_restart_halts_it_even_once_the_server_is_back() {
    let mut cloud = waiting_for_b();
    restart(&mut cloud, "b");
    take(&mut cloud, &[Step::Die("b"), Step::Start("b")]);
    assert_eq!(roll(&mut cloud).troubles, ["b has crashed since its restart."]);
}

#[test]
fn it_asks_for_a_restart_only_until_the_new_process_has_joined() {
    let mut cloud = waiting_for_b();
    take(&mut cloud, &[Step::Die("b")]);
    assert_eq!(current_rollout(&cloud.state).unwrap().waiting_for, Some(name("b")));
    take(&mut cloud, &[Step::Start("b")]);
    assert_eq!(current_rollout(&cloud.state).unwrap().waiting_for, None);
}

#[test]
fn an_operator_can_have_it_go_on_with_an_unhealthy_server_only_if_that_is_running() {
    let mut cloud = waiting_for_b();
    take(&mut cloud, &[Step::Die("b"), Step::Start("b"), Step::Roll, Step::Die("b")]);
    cloud.now = cloud.now + Duration::from_mins(1);
    assert_eq!(
        roll(&mut cloud).troubles,
        ["b is not healthy since its restart: it is not running."]
    );
    assert_eq!(set_paused(&mut cloud, false).state, RolloutState::Halted);

    take(&mut cloud, &[Step::Start("b")]);
    assert_eq!(outline(&roll(&mut cloud)), "halted: b verifying, c pending, a pending");
    assert_eq!(
        outline(&set_paused(&mut cloud, false)),
        "running: b returning, c pending, a pending"
    );
}

#[test]
fn agents_that_do_not_come_home_halt_it() {
    let mut cloud = waiting_for_b();
    restart(&mut cloud, "b");
    cloud.now = cloud.now + Duration::from_mins(1);
    assert_eq!(roll(&mut cloud).troubles, ["b is still waiting for 2 agents to come home."]);
    assert_eq!(outline(&set_paused(&mut cloud, false)), "running: b done, c draining, a pending");
}

#[test]
fn it_halts_before_a_server_that_the_rest_cannot_replace() {
    let mut cloud = Cloud::with(&["a", "b"], 4);
    let small = ServerPatch { capacity: Some(3), ..ServerPatch::default() };
    cloud.answer(|draft| patch_server(draft, &name("b"), &small));
    roll(&mut cloud);
    finish_drain(&mut cloud, "b");
    restart(&mut cloud, "b");
    steer(&mut cloud);
    let halted = roll(&mut cloud);
    assert_eq!(
        halted.troubles,
        ["The cloud cannot spare a. Capacity would be exceeded on b by 1."]
    );
    assert_eq!(rollout_rest(&cloud.state), Duration::from_secs(5));
    assert_eq!(outline(&set_paused(&mut cloud, false)), "running: b done, a draining");
    assert_eq!(rollout_rest(&cloud.state), Duration::ZERO);
}

#[test]
fn the_drained_server_is_given_back_when_no_other_is_left() {
    let mut cloud = waiting_for_b();
    take(&mut cloud, &[Step::Die("a"), Step::Die("c")]);
    assert_eq!(roll(&mut cloud).state, RolloutState::Halted);
    assert!(cloud.state.servers["b"].accepts_agents());
}

#[test]
fn a_pause_asks_for_no_restart_and_still_brings_a_restarted_server_back() {
    let mut cloud = waiting_for_b();
    assert_eq!(set_paused(&mut cloud, true).waiting_for, None);
    restart(&mut cloud, "b");
    steer(&mut cloud);
    assert_eq!(outline(&roll(&mut cloud)), "paused: b done, c pending, a pending");
    assert_eq!(outline(&set_paused(&mut cloud, false)), "running: b done, c draining, a pending");
}

#[test]
fn an_operator_who_takes_the_server_back_pauses_it() {
    let mut cloud = waiting_for_b();
    take(&mut cloud, &[Step::Return("b")]);
    assert_eq!(outline(&roll(&mut cloud)), "paused: b pending, c pending, a pending");
}

#[test]
fn ending_it_returns_the_server_only_if_that_is_running() {
    for (steps, is_normal) in [(vec![], true), (vec![Step::Die("b")], false)] {
        let mut cloud = waiting_for_b();
        take(&mut cloud, &steps);
        let id = cloud.state.rollout.as_ref().unwrap().id;
        let ended = cloud.answer(|draft| end_rollout(draft, id));
        assert_eq!((ended.state, ended.waiting_for), (RolloutState::Ended, None));
        assert_eq!(cloud.state.servers["b"].duty == Duty::Normal, is_normal);
        assert_eq!(ended.summary.contains("b is not running"), !is_normal);
    }
}

#[test]
fn an_agent_that_does_not_leave_halts_it_but_not_its_drain() {
    let mut cloud = Cloud::with(&["a", "b"], 2);
    roll(&mut cloud);
    let is_on_b = |agent: &&Arc<AgentRow>| agent.link.as_ref().unwrap().server == "b";
    let agent = Arc::clone(cloud.state.agents.values().find(is_on_b).unwrap());
    let link = Link { ordered_at: Some(cloud.now), ..agent.link.clone().unwrap() };
    let told = Change::Agent(agent.name.clone(), AgentChange::Link(Box::new(link)));
    let mut row = cloud.state.cloud;
    row.revision += 1;
    let commits = vec![(row.revision, vec![told])];
    cloud.state = cloud.state.after(Delta { cloud: row, whole: false, commits });
    assert_eq!(roll(&mut cloud).state, RolloutState::Running);

    cloud.now = cloud.now + Duration::from_mins(1);
    let trouble = format!("b is still waiting for {} to leave.", agent.name);
    assert_eq!(roll(&mut cloud).troubles, [trouble]);
    assert!(matches!(cloud.state.servers["b"].duty, Duty::Draining { pace, .. } if !pace.paused));
    assert_eq!(finish_drain(&mut cloud, "b").waiting_for, Some(name("b")));
}

#[test]
fn a_server_that_does_not_come_back_halts_it() {
    let mut cloud = waiting_for_b();
    cloud.now = cloud.now + Duration::from_mins(10);
    take(&mut cloud, &[Step::Die("b")]);
    assert_eq!(roll(&mut cloud).state, RolloutState::Running);
    cloud.now = cloud.now + Duration::from_mins(1);
    assert_eq!(roll(&mut cloud).troubles, ["b has stopped, and has not come back."]);
    assert_eq!(set_paused(&mut cloud, false).waiting_for, Some(name("b")));

    cloud.now = cloud.now + Duration::from_mins(1);
    assert_eq!(roll(&mut cloud).state, RolloutState::Halted);
    take(&mut cloud, &[Step::Start("b")]);
    assert_eq!(outline(&roll(&mut cloud)), "running: b verifying, c pending, a pending");
}
