//! What an open console is told.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use roost_model::{AgentName, Place, Placed, Topic, TopologyUpdate};
use roost_state::Heartbeats;
use roost_state::reports::{TopologyTracker, changed_topics};

use crate::builder::Cloud;
use crate::steps::Step;

fn track(cloud: &Cloud) -> TopologyTracker {
    TopologyTracker::new(Arc::clone(&cloud.state), cloud.now, &Heartbeats::default())
}

fn advance(tracker: &mut TopologyTracker, cloud: &Cloud) -> TopologyUpdate {
    tracker.advance(Arc::clone(&cloud.state), cloud.now, &Heartbeats::default())
}

fn places(placed: Vec<Placed>) -> BTreeMap<AgentName, Place> {
    let each = |Placed { place, agents }| agents.into_iter().map(move |it| (it, place.clone()));
    placed.into_iter().flat_map(each).collect()
}

#[test]
fn a_snapshot_and_its_updates_equal_a_later_snapshot() {
    for seed in 0..40 {
        let (mut cloud, mut rng) = (Cloud::with(&["a"], 2), StdRng::seed_from_u64(seed));
        let mut tracker = track(&cloud);
        let TopologyUpdate { mut groups, mut servers, placed, .. } = tracker.snapshot();
        let mut agents = places(placed);
        for round in 0..60 {
            for _ in 0..rng.random_range(0..5) {
                _ = cloud.take(&Step::draw(&mut rng));
            }
            cloud.now = cloud.now + Duration::from_millis(rng.random_range(0..8_000));

            let update = advance(&mut tracker, &cloud);
            (groups, servers) = (update.groups.or(groups), update.servers.or(servers));
            agents.retain(|name, _| !update.removed.contains(name));
            agents.extend(places(update.placed));

            let afresh = track(&cloud).snapshot();
            assert_eq!((&groups, &servers), (&afresh.groups, &afresh.servers), "{seed}, {round}");
            assert_eq!(agents, places(afresh.placed), "{seed}, {round}");
        }
    }
}

#[test]
fn one_move_among_many_agents_names_one_agent_and_touches_no_other_subject() {
    let mut cloud = Cloud::with(&["a", "b"], 500);
    let agent = cloud.state.agents.keys().next().unwrap().clone();
    cloud.take(&Step::Connect(agent.to_string(), "a")).unwrap();
    let (mut tracker, before) = (track(&cloud), Arc::clone(&cloud.state));
    assert!(advance(&mut tracker, &cloud).is_empty());
    assert_eq!(changed_topics(&before, &cloud.state), []);

    cloud.take(&Step::Connect(agent.to_string(), "b")).unwrap();
    // In these tests each new link states another version.
    assert_eq!(changed_topics(&before, &cloud.state), [Topic::Agents, Topic::Labels]);
    assert_eq!(Vec::from_iter(places(advance(&mut tracker, &cloud).placed).into_keys()), [agent]);
}
