//! The index of agents answers as a pass over every row does.

use std::sync::Arc;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use roost_model::{Agent, AgentQuery, AgentSort, Limit, Page, Paging};
use roost_state::reports::{AgentIndex, describe_agent, search_agents};

use crate::builder::Cloud;
use crate::steps::Step;

const TERMS: [&str; 20] = [
    "",
    "",
    "EB-1",
    "-2",
    "east",
    "-east",
    "w*3",
    "name:web-?",
    "dc=west",
    "-dc=*",
    "group:east",
    "server:a,b",
    "-primary:a",
    "state:home",
    "state:down",
    "-state:searching",
    "is:connected",
    "is:ephemeral",
    "version:>0.0.1",
    "192.0.2.0/24",
];

fn by_a_pass(cloud: &Cloud, query: &AgentQuery, paging: Paging) -> Option<Page<Agent>> {
    let Cloud { state, now, .. } = cloud;
    let found = search_agents(state, query.q.as_deref().unwrap(), *now).ok()?;
    let mut all = Vec::from_iter(found.iter().map(|it| describe_agent(state, it.row, *now)));
    all.sort_by(|a, b| match query.sort.unwrap() {
        AgentSort::Name => a.name.cmp(&b.name),
        AgentSort::State => a.state.cmp(&b.state),
        AgentSort::Group => a.group.cmp(&b.group),
        AgentSort::Server => a.server.cmp(&b.server),
        AgentSort::Primary => a.failover_list.first().cmp(&b.failover_list.first()),
        AgentSort::Since => a.since.cmp(&b.since),
        AgentSort::Version => a.version.cmp(&b.version),
    });
    if query.descending == Some(true) {
        all.reverse();
    }
    Some(paging.cut(all))
}

#[test]
fn an_index_that_follows_any_steps_gives_the_pages_of_a_pass() {
    for seed in 0..20 {
        let (mut cloud, mut rng) = (Cloud::with(&["a", "b"], 12), StdRng::seed_from_u64(seed));
        let mut index = AgentIndex::default();
        for _ in 0..150 {
            for _ in 0..rng.random_range(0..4) {
                let _may_be_refused = cloud.take(&Step::draw(&mut rng));
                if rng.random_bool(0.3) {
                    index.keep_up(&cloud.state);
                }
            }
            let query = AgentQuery {
                q: Some([(); 2].map(|()| *TERMS.choose(&mut rng).unwrap()).join(" ")),
                sort: AgentSort::ALL.choose(&mut rng).copied(),
                descending: Some(rng.random_bool(0.5)),
            };
            let limit = Limit::try_from(rng.random_range(0..15_u32)).unwrap();
            let paging = Paging { limit, offset: rng.random_range(0..5), order: None };
            let found = index.find(&cloud.state, &query, paging, cloud.now).ok();
            assert_eq!(
                found.map(|page| page.map(|row| describe_agent(&cloud.state, &row, cloud.now))),
                by_a_pass(&cloud, &query, paging),
                "seed {seed}, {query:?}, {paging:?}"
            );
        }
    }
}

#[test]
fn labels_are_counted_as_a_pass_counts_them() {
    for seed in 0..20 {
        let (mut cloud, mut rng) = (Cloud::with(&["a", "b"], 12), StdRng::seed_from_u64(seed));
        for _ in 0..150 {
            let _may_be_refused = cloud.take(&Step::draw(&mut rng));
            let agents = &cloud.state.agents;
            for (key, value) in agents.values().flat_map(|agent| agent.labels.iter()) {
                let having = agents.values().filter(|it| it.labels.get(key) == Some(value));
                assert_eq!(
                    agents.count_with_label(key.as_str(), value),
                    having.count(),
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn the_plain_list_needs_no_index_and_one_that_keeps_up_has_the_new_rows() {
    let (mut cloud, mut index) = (Cloud::with(&["a"], 3), AgentIndex::default());
    let sorted = |sort| AgentQuery { q: None, sort: Some(sort), descending: None };
    let row = Arc::clone(&cloud.state.agents["web-2"]);
    let holders = Arc::strong_count(&row);
    index.find(&cloud.state, &sorted(AgentSort::Name), Paging::default(), cloud.now).unwrap();
    index.keep_up(&cloud.state);
    assert_eq!(Arc::strong_count(&row), holders);

    index.find(&cloud.state, &sorted(AgentSort::State), Paging::default(), cloud.now).unwrap();
    cloud.take(&Step::Disconnect("web-2".to_owned())).unwrap();
    let row = Arc::clone(&cloud.state.agents["web-2"]);
    let holders = Arc::strong_count(&row);
    index.keep_up(&cloud.state);
    assert!(Arc::strong_count(&row) > holders);
}
