//! What follows from the loss of a server.

use roost_model::{FailoverCause, TermCause};
use roost_state::rehearsal::preview;
use roost_state::reports::count_agents;

use crate::builder::{Cloud, kinds};
use crate::steps::Step;

#[test]
fn a_verdict_moves_the_lease_and_the_monitors_and_writes_no_agent() {
    let mut cloud = Cloud::with(&["a", "b"], 10);
    ["east", "west"].iter().for_each(|check| drop(cloud.take(&Step::Monitor(check)).unwrap()));

    let commit = cloud.take(&Step::Die("a")).unwrap();
    assert_eq!(kinds(&commit), ["server_down", "term_ended", "term_began", "monitor_changed"]);
    let (term, failover) = (cloud.state.lease().unwrap(), &commit.history.failovers[0]);
    assert_eq!((term.server.as_str(), term.epoch, term.cause), ("b", 2, TermCause::LeaseExpired));
    assert_eq!((failover.cause, failover.evidence.agent_count), (FailoverCause::LeaseExpired, 5));
    assert_eq!(count_agents(&cloud.state, cloud.now).searching, 5);
}

#[test]
fn links_that_a_server_lost_do_not_come_back_with_it() {
    let mut cloud = Cloud::with(&["a", "b"], 4);
    cloud.take(&Step::Maintain("b")).unwrap();
    let commit = cloud.take(&Step::Return("b")).unwrap();
    assert_eq!(kinds(&commit), ["agent_disconnected", "agent_disconnected", "server_returned"]);
    assert_eq!(count_agents(&cloud.state, cloud.now).home, 2);
}

#[test]
fn a_preview_tells_of_all_that_the_change_then_does() {
    let mut cloud = Cloud::with(&["a", "b"], 4);
    let foreseen = preview(&cloud.preview(&Step::Maintain("a")).unwrap());
    assert_eq!(
        foreseen.events,
        ["a went into maintenance.", "b took over as master from a, in epoch 2."]
    );
    assert_eq!(foreseen.forecast.summary, "2 agents would move to b.");
    assert_eq!(preview(&cloud.take(&Step::Maintain("a")).unwrap()).events, foreseen.events);
}
