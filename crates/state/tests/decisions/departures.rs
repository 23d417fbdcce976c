//! Hosts that come and go: when they are removed, when that is an alert, and who may take a name.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_engine::alerting::Trigger;
use roost_model::{AlertKind, NewToken, Role, Setting, Time};
use roost_state::Heartbeats;
use roost_state::access::{create_token, expiring_tokens, record_token_uses};
use roost_state::agents::{NotEnrolled, enrol};
use roost_state::alerting::find_conditions;
use roost_state::departures::{absences, expire, forget_removals};

use crate::builder::Cloud;
use crate::steps::{Step, admin, applicant, name};

const DAY: Duration = Duration::from_hours(24);

/// Enrols ephemeral agents and connects them to `a`, and returns their names.
fn visit(cloud: &mut Cloud, numbers: std::ops::Range<usize>) -> Vec<String> {
    let names = Vec::from_iter(numbers.map(|number| format!("spot-{number}")));
    each(cloud, &names, Step::Visit);
    each(cloud, &names, |agent| Step::Connect(agent, "a"));
    names
}

fn each(cloud: &mut Cloud, agents: &[String], step: impl Fn(String) -> Step) {
    agents.iter().for_each(|agent| drop(cloud.take(&step(agent.clone())).unwrap()));
}

fn alerts(cloud: &Cloud) -> Vec<(AlertKind, Trigger)> {
    let found =
        find_conditions(&cloud.state, cloud.now, &Heartbeats::default(), None, None, Vec::new());
    found.into_iter().map(|(subject, condition)| (subject.kind, condition.trigger)).collect()
}

#[test]
fn agents_that_stop_page_nobody_and_their_removal_moves_nobody() {
    let mut cloud = Cloud::with(&["a", "b"], 4);
    let agents = visit(&mut cloud, 0..20);
    each(&mut cloud, &agents, Step::Stop);
    assert_eq!(alerts(&cloud), []);
    let commit = cloud.take(&Step::Expire).unwrap();
    assert_eq!((commit.changes.len(), cloud.state.agents.len()), (20, 4));
    assert_eq!(alerts(&cloud), []);
}

#[test]
fn many_that_vanish_at_once_are_one_alert_that_outlasts_their_removal() {
    let mut cloud = Cloud::with(&["a"], 0);
    let agents = visit(&mut cloud, 0..8);
    for agent in &agents[..3] {
        cloud.now = cloud.now + Duration::from_mins(11);
        cloud.take(&Step::Disconnect(agent.clone())).unwrap();
    }
    assert_eq!(alerts(&cloud), [], "these went one by one");

    each(&mut cloud, &agents[3..], Step::Disconnect);
    let grace = cloud.state.setting(Setting::AgentGrace);
    assert_eq!(alerts(&cloud), [(AlertKind::AgentsVanished, Trigger::After(grace))]);
    cloud.take(&Step::Expire).unwrap();
    assert_eq!(alerts(&cloud), [(AlertKind::AgentsVanished, Trigger::After(Duration::ZERO))]);
    cloud.now = cloud.now + Duration::from_mins(10);
    assert_eq!(alerts(&cloud), []);
}

#[test]
fn agents_that_vanished_and_came_back_page_nobody_when_they_stop() {
    let mut cloud = Cloud::with(&["a"], 0);
    let agents = visit(&mut cloud, 0..3);
    each(&mut cloud, &agents, Step::Disconnect);
    cloud.take(&Step::Expire).unwrap();
    assert_eq!(alerts(&cloud).len(), 1);

    visit(&mut cloud, 0..3);
    each(&mut cloud, &agents, Step::Stop);
    cloud.take(&Step::Expire).unwrap();
    assert_eq!(alerts(&cloud), []);
}

#[test]
fn time_without_a_server_to_go_to_does_not_count() {
    let mut cloud = Cloud::with(&["a"], 0);
    let mut brief = applicant("spot", 0);
    brief.token.enrolment.ephemeral_ms = Some(1_000);
    cloud.answer(|draft| enrol(draft, std::slice::from_ref(&brief)));
    let wait_after = |cloud: &mut Cloud, step| {
        cloud.take(&step).unwrap();
        absences(&cloud.state, Time::default()).pop().map(|(_, trigger)| trigger)
    };
    let after = |seconds| Some(Trigger::After(Duration::from_secs(seconds)));
    assert_eq!(wait_after(&mut cloud, Step::Connect("spot".to_owned(), "a")), None);
    assert_eq!(wait_after(&mut cloud, Step::Maintain("a")), Some(Trigger::Hold));
    assert_eq!(wait_after(&mut cloud, Step::Return("a")), after(30), "it needs time to dial again");

    let (absence, _) = absences(&cloud.state, Time::default()).remove(0);
    wait_after(&mut cloud, Step::Connect("spot".to_owned(), "a"));
    assert_eq!(wait_after(&mut cloud, Step::Disconnect("spot".to_owned())), after(1));
    let ((), commit) = cloud.rehearse(|draft| expire(draft, std::slice::from_ref(&absence)));
    assert!(commit.is_empty(), "it has been back since that absence");

    cloud.take(&Step::Expire).unwrap();
    let answers = cloud.answer(|draft| enrol(draft, std::slice::from_ref(&brief)));
    assert_eq!(answers, [Ok(())], "one that was only cut off enrols again");
}

#[test]
fn short_lived_agents_leave_nothing_in_the_state() {
    let mut cloud = Cloud::with(&["a"], 0);
    for round in 0..10 {
        let agents = visit(&mut cloud, round * 30..(round + 1) * 30);
        each(&mut cloud, &agents[..10], Step::Stop);
        each(&mut cloud, &agents[10..20], Step::Disconnect);
        each(&mut cloud, &agents[20..], Step::Leave);
        cloud.take(&Step::Expire).unwrap();
        let state = &cloud.state;
        // Seen from the beginning of time, all that it holds is recent.
        let vanished = state.vanished_agents.recent(Time::default()).count();
        assert_eq!((vanished, state.revoked_agents.len()), (10, 10));
        assert_eq!(state.agents, Default::default());
        cloud.now = cloud.now + state.setting(Setting::Retention);
        cloud.answer(forget_removals);
    }
    assert!(cloud.state.revoked_agents.is_empty());
}

#[test]
fn a_reimaged_host_gets_its_name_and_its_pin_back_but_not_from_a_live_holder() {
    let (mut cloud, web) = (Cloud::with(&["a"], 1), "web-1".to_owned());
    for step in [
        Step::CreateGroup("east"),
        Step::Drag(web.clone(), "east"),
        Step::Label(web.clone(), Some("x")),
    ] {
        cloud.take(&step).unwrap();
    }
    let former = cloud.state.agents["web-1"].clone();
    assert!(cloud.take(&Step::Reimage(web.clone())).unwrap().is_empty());
    cloud.take(&Step::Disconnect(web.clone())).unwrap();
    assert!(
        cloud.take(&Step::Visit(web.clone())).unwrap().is_empty(),
        "that token does not allow it"
    );

    // The holder was found gone, and has since been back.
    let mut late = applicant("web-1", 7);
    (late.token.enrolment.reclaims_names, late.predecessor) = (true, Some(former.clone()));
    each(&mut cloud, std::slice::from_ref(&web), |it| Step::Connect(it, "a"));
    cloud.take(&Step::Disconnect(web.clone())).unwrap();
    let answers = cloud.answer(|draft| enrol(draft, std::slice::from_ref(&late)));
    assert_eq!(answers, [Err(NotEnrolled::NameTaken(name("web-1")))]);

    cloud.take(&Step::Reimage(web)).unwrap();
    let new = &cloud.state.agents["web-1"];
    assert!(cloud.state.revoked_agents.contains_key(&former.secret_hash));
    assert_eq!(
        (new.group_id, new.membership, &new.labels),
        (former.group_id, former.membership, &former.labels)
    );
}

#[test]
fn only_a_token_that_is_in_use_warns_of_its_expiry() {
    let mut cloud = Cloud::with(&["a"], 0);
    let [used, _idle] = ["used", "idle"].map(|it| {
        cloud
            .answer(|draft| {
                create_token(draft, &admin(), NewToken::new(name(it), Role::Agent), "ca")
            })
            .details
            .id
    });
    let mut use_after = |days: u32| {
        cloud.now = cloud.now + days * DAY;
        let revision = cloud.state.cloud.revision;
        cloud.answer(|draft| record_token_uses(draft, &BTreeSet::from([used])));
        let warned =
            expiring_tokens(&cloud.state, cloud.now).into_iter().map(|(it, _)| it.to_string());
        (cloud.state.cloud.revision > revision, Vec::from_iter(warned).join(" "))
    };
    assert_eq!(use_after(1), (false, String::new()));
    assert_eq!(use_after(19), (true, String::new()));
    assert_eq!(use_after(4), (true, "used".to_owned()));
    assert_eq!(use_after(0), (false, "used".to_owned()));
    assert_eq!(alerts(&cloud), [(AlertKind::TokenExpiring, Trigger::After(Duration::ZERO))]);
}

#[test]
fn a_token_for_a_day_warns_only_if_it_is_used_late_in_its_life() {
    let mut cloud = Cloud::with(&["a"], 0);
    let expires_at = Some(cloud.now + DAY);
    let [early, late] = ["early", "late"].map(|it| {
        let new = || NewToken { expires_at, ..NewToken::new(name(it), Role::Operator) };
        cloud.answer(|draft| create_token(draft, &admin(), new(), "ca")).details.id
    });
    let mut use_after = |hours, token| {
        cloud.now = cloud.now + Duration::from_hours(hours);
        cloud.answer(|draft| record_token_uses(draft, &BTreeSet::from([token])));
        let warned = expiring_tokens(&cloud.state, cloud.now);
        Vec::from_iter(warned.iter().map(|(it, _)| it.to_string())).join(" ")
    };
    assert_eq!(use_after(1, early), "");
    assert_eq!(use_after(16, late), "");
    assert_eq!(use_after(2, late), "late");
    assert_eq!(use_after(6, late), "");
}
