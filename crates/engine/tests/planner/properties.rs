//! The rules on random clouds, with random lists and random histories.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use roost_engine::planner::plan;
use roost_model::layout::Layout;

use crate::checker;
use crate::fixture::{Cloud, enrol, group};

pub type Group = Option<&'static str>;

pub const GROUPS: &[Group] = &[None, Some("east"), Some("west"), Some("north")];

pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

pub fn any_weight() -> impl Strategy<Value = u16> + Clone {
    prop_oneof![1..=4_u16, 1..=1000_u16]
}

/// Up to 8 servers, and agents whose lists may be empty, partial, repetitive or stale.
pub fn untidy_cloud(weight: impl Strategy<Value = u16> + Clone) -> impl Strategy<Value = Cloud> {
    (1..=GROUPS.len()).prop_flat_map(move |groups| {
        let group = select(&GROUPS[..groups]);
        let servers = vec((group.clone(), weight.clone()), 0..=8);
        let agents = vec((group, vec(1..=10, 0..10)), 0..80);
        (servers, agents).prop_map(|(servers, agents)| {
            let mut cloud = Cloud::default();
            servers.into_iter().for_each(|(group, weight)| cloud.add_server(group, weight));
            for (index, (group, list)) in agents.into_iter().enumerate() {
                cloud.add_agent(group);
                cloud.layout.agents[index].failover_list =
                    list.iter().map(|n| format!("server-{n}").parse().unwrap()).collect();
            }
            cloud
        })
    })
}

#[derive(Debug, Clone)]
enum Change {
    AddServer(Group),
    RemoveServer(Index),
    MoveServer(Index, Group),
    MoveAgents(Vec<Index>, Group),
    /// Some agents leave, and as many enrol in their groups.
    ReplaceAgents(Vec<Index>),
}

fn change(groups: &'static [Group]) -> impl Strategy<Value = Change> {
    let some = || vec(any::<Index>(), 1..60);
    prop_oneof![
        select(groups).prop_map(Change::AddServer),
        any::<Index>().prop_map(Change::RemoveServer),
        (any::<Index>(), select(groups)).prop_map(|(at, to)| Change::MoveServer(at, to)),
        (some(), select(groups)).prop_map(|(at, to)| Change::MoveAgents(at, to)),
        some().prop_map(Change::ReplaceAgents),
    ]
}

impl Change {
    /// Keeps the cloud within 2 to 10 servers.
    fn apply(self, cloud: &mut Cloud) {
        let (servers, agents) = (&mut cloud.layout.servers, &mut cloud.layout.agents);
        match self {
            Self::AddServer(group) if servers.len() < 10 => cloud.add_server(group, 1),
            Self::RemoveServer(at) if servers.len() > 2 => {
                servers.remove(at.index(servers.len()));
            }
            Self::AddServer(_) | Self::RemoveServer(_) => {}
            Self::MoveServer(at, to) => at.get_mut(servers).group = group(to),
            Self::MoveAgents(at, to) => {
                at.iter().for_each(|at| at.get_mut(agents).group = group(to))
            }
            Self::ReplaceAgents(at) => {
                at.iter().for_each(|at| at.get_mut(agents).failover_list.clear());
                cloud.enrol(&[]);
            }
        }
    }
}

/// Plans, and checks what is promised whatever the weights.
fn replan_by_the_rules(cloud: &mut Cloud) {
    let before = cloud.replan();
    checker::lists_are_whole(&cloud.layout);
    checker::primaries_are_even(&cloud.layout);
    checker::second_choices_follow_weight(&cloud.layout);
    if !before.servers.is_empty() {
        assert_eq!(cloud.changed_at(0, &before), checker::fewest_moves(&before, &cloud.layout));
    }
    assert_settled(cloud);
}

fn assert_settled(cloud: &mut Cloud) {
    let before = cloud.replan();
    assert_eq!(cloud.changed(&before), 0, "planning again changed lists");
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn any_lists_are_repaired_with_the_fewest_moves(mut cloud in untidy_cloud(any_weight())) {
        replan_by_the_rules(&mut cloud);
    }

    #[test]
    fn equal_servers_share_a_failure_evenly(mut cloud in untidy_cloud(Just(1))) {
        replan_by_the_rules(&mut cloud);
        checker::one_failure_is_even(&cloud.layout);
    }

    #[test]
    fn input_order_is_irrelevant(
        (cloud, servers, order) in untidy_cloud(any_weight()).prop_flat_map(|cloud| {
            let servers = Just(cloud.layout.servers.clone()).prop_shuffle();
            let order = Just(Vec::from_iter(0..cloud.layout.agents.len())).prop_shuffle();
            (Just(cloud), servers, order)
        })
    ) {
        let agents = order.iter().map(|&at| cloud.layout.agents[at].clone()).collect();
        let shuffled = Layout { servers, agents };

        let lists = plan(&cloud.layout);
        prop_assert_eq!(plan(&shuffled), Vec::from_iter(order.iter().map(|&at| lists[at].clone())));
        let mut enrolled = Vec::from_iter(enrol(&shuffled).into_iter().map(|(at, list)| (order[at], list)));
        enrolled.sort();
        prop_assert_eq!(enrolled, enrol(&cloud.layout));
    }

    #[test]
    fn enrolment_gives_whole_lists_to_newcomers_only(cloud in untidy_cloud(any_weight())) {
        let mut layout = cloud.layout;
        let (placed, lists): (Vec<_>, Vec<_>) = enrol(&layout).into_iter().unzip();
        let is_new = |&at: &usize| layout.agents[at].failover_list.is_empty();
        prop_assert_eq!(placed, Vec::from_iter((0..layout.agents.len()).filter(is_new)));

        layout.agents.retain(|agent| agent.failover_list.is_empty());
        layout.agents.iter_mut().zip(lists).for_each(|(agent, list)| agent.failover_list = list);
        checker::lists_are_whole(&layout);
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn groups_that_enrol_interleaved_leave_nothing_to_plan(
        servers in vec((select(GROUPS), prop_oneof![Just(1), any_weight()]), 0..8),
        batches in vec(vec(select(&GROUPS[1..]), 1..12), 1..40),
    ) {
        let mut cloud = Cloud::default();
        GROUPS[1..].iter().for_each(|&group| cloud.add_server(group, 1));
        servers.into_iter().for_each(|(group, weight)| cloud.add_server(group, weight));
        for batch in batches {
            cloud.enrol(&batch);
            assert_settled(&mut cloud);
        }
        checker::primaries_are_even(&cloud.layout);
    }

    #[test]
    fn ungrouped_agents_that_enrol_last_leave_nothing_to_plan(
        mut cloud in untidy_cloud(any_weight()),
        batches in vec(1..12_usize, 1..20),
    ) {
        let servers = &cloud.layout.servers;
        cloud.layout.agents.retain(|a| a.group.is_some() && servers.iter().any(|s| s.group == a.group));
        cloud.replan();
        for batch in batches {
            cloud.enrol(&vec![None; batch]);
            assert_settled(&mut cloud);
        }
    }

    #[test]
    fn groups_stay_even_through_any_history(changes in vec(change(GROUPS), 1..10)) {
        let mut cloud = Cloud::flat(1, 30).with(GROUPS[1], 3, 70).with(GROUPS[2], 2, 41).planned();
        for change in changes {
            change.apply(&mut cloud);
            replan_by_the_rules(&mut cloud);
            checker::one_failure_is_even(&cloud.layout);
        }
    }
}

proptest! {
    #![proptest_config(seeded(27))]

    #[test]
    fn a_thousand_agents_stay_even_through_any_history(
        servers in 2..=10_usize,
        changes in vec(change(&[Some("east")]), 8),
    ) {
        let mut cloud = Cloud::default().with(Some("east"), servers, 1000).planned();
        for change in changes {
            change.apply(&mut cloud);
            replan_by_the_rules(&mut cloud);
            checker::survivors_are_even(&cloud.layout);
        }
    }
}
