//! The rules of a rotation of the certificate authority.

use std::sync::Arc;

use roost_model::{AuthorityCertificate, Fingerprint, Outcome, Problem};
use roost_state::authority::{
    agents_behind, begin, cancel, forget, last_change, may_begin, retire,
};
use roost_state::{Draft, State};

use crate::builder::Cloud;

fn authority(digit: &str) -> AuthorityCertificate {
    let fingerprint = Fingerprint::from(digit.repeat(64));
    AuthorityCertificate { fingerprint, certificate: digit.to_owned(), since: None }
}

fn begin_with(cloud: &mut Cloud, next: &str) {
    let seen = last_change(&cloud.state);
    cloud.answer(|draft| begin(draft, seen, authority("0"), authority(next)));
}

fn retire_for(draft: &mut Draft, next: &str) -> Result<Outcome, Problem> {
    retire(draft, &authority(next).fingerprint, "endorsement".to_owned())
}

fn refusal(cloud: &Cloud, use_case: impl Fn(&mut Draft) -> Result<Outcome, Problem>) -> Problem {
    let (problem, commit) = cloud.rehearse(|draft| Ok(use_case(draft).unwrap_err()));
    assert!(commit.is_empty());
    problem
}

#[test]
fn agents_that_have_not_learned_hinder_forgetting_but_not_retiring() {
    let mut cloud = Cloud::with(&["a"], 2);
    assert!(agents_behind(&cloud.state).is_empty());
    begin_with(&mut cloud, "1");
    assert_eq!(agents_behind(&cloud.state).len(), 2);

    let retired = cloud.answer(|draft| retire_for(draft, "1"));
    assert!(retired.summary.contains("keeps 2 agents able to connect"), "{}", retired.summary);
    let problem = refusal(&cloud, |draft| forget(draft, false));
    assert!(problem.can_be_forced() && problem.detail.contains("web-1 and web-2"), "{problem}");

    assert!(cloud.answer(|draft| forget(draft, true)).event.is_some());
    assert!(cloud.answer(|draft| forget(draft, true)).event.is_none());
}

#[test]
fn after_a_cancelled_first_rotation_nobody_is_behind() {
    let mut cloud = Cloud::with(&["a"], 1);
    assert!(refusal(&cloud, cancel).detail.contains("No rotation"));
    begin_with(&mut cloud, "1");
    assert!(may_begin(&cloud.state).unwrap_err().detail.contains("already under way"));
    cloud.answer(cancel);
    assert!(agents_behind(&cloud.state).is_empty());
}

#[test]
fn a_step_that_was_prepared_for_another_rotation_is_refused() {
    let mut cloud = Cloud::with(&["a"], 1);
    begin_with(&mut cloud, "1");
    cloud.answer(cancel);
    let late = refusal(&cloud, |draft| begin(draft, None, authority("0"), authority("2")));
    assert!(late.detail.contains("Someone else"), "{late}");

    begin_with(&mut cloud, "2");
    assert!(refusal(&cloud, |draft| retire_for(draft, "1")).detail.contains("Someone else"));
}

#[test]
fn servers_show_at_most_three_retired_authorities() {
    let mut cloud = Cloud::with(&["a"], 1);
    for next in ["1", "2", "3"] {
        begin_with(&mut cloud, next);
        cloud.answer(|draft| retire_for(draft, next));
    }
    let retired = &cloud.state.authorities.as_ref().unwrap().retired;
    assert_eq!(Vec::from_iter(retired.iter().map(|it| it.certificate.as_str())), ["2", "1", "0"]);
    assert!(may_begin(&cloud.state).unwrap_err().detail.contains("Forget them first"));
}

#[test]
fn a_server_of_an_earlier_release_holds_a_rotation_up() {
    let mut cloud = Cloud::with(&["a", "b"], 1);
    let with_old_server = |state: &State| {
        let mut state = state.clone();
        state.servers.values_mut().next_back().unwrap().version = "0.1.0".to_owned();
        state
    };
    let problem = may_begin(&with_old_server(&cloud.state)).unwrap_err();
    assert!(problem.detail.contains("Upgrade or remove b first"), "{problem}");

    begin_with(&mut cloud, "1");
    cloud.state = Arc::new(with_old_server(&cloud.state));
    assert!(refusal(&cloud, |draft| retire_for(draft, "1")).detail.contains("Upgrade or remove b"));
}
