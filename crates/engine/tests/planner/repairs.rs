//! A census that is kept up to date repairs a small change as well as a whole plan would.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use roost_engine::planner::Census;

use crate::checker;
use crate::fixture::{Cloud, group};
use crate::properties::{GROUPS, Group, any_weight, seeded, untidy_cloud};

/// Drags an agent to a group, or with `None` removes it, and repairs the lists. Returns the cloud before the
/// repair, unless that took a whole plan.
fn step(cloud: &mut Cloud, census: &mut Census, at: Index, to: Option<Group>) -> Option<Cloud> {
    let earlier = census.clone();
    let mut agent = cloud.layout.agents.remove(at.index(cloud.layout.agents.len()));
    census.remove(&agent.name, agent.group.as_ref(), &agent.failover_list);
    if let Some(to) = to {
        agent.group = group(to);
        census.add(&agent.name, agent.group.as_ref(), &agent.failover_list);
        cloud.layout.agents.push(agent);
    }
    let (before, lists) = (cloud.clone(), census.repair(&earlier, usize::MAX));
    assert_eq!(lists, Census::of(&cloud.layout).repair(&earlier, usize::MAX));
    let Some(lists) = lists else {
        cloud.replan();
        *census = Census::of(&cloud.layout);
        return None;
    };
    cloud.adopt(census, lists);
    Some(before)
}

fn steps(count: usize) -> impl Strategy<Value = Vec<(Index, Option<Group>)>> {
    vec((any::<Index>(), proptest::option::weighted(0.8, select(GROUPS))), count)
}

#[test]
fn a_repair_of_many_lists_is_left_to_a_plan() {
    let cloud = Cloud::flat(4, 100).planned().with(None, 1, 0);
    let census = Census::of(&cloud.layout);
    assert_eq!(census.repair(&census, 99), None);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_lists_are_repaired_by_the_rules(mut cloud in untidy_cloud(any_weight())) {
        let mut census = Census::of(&cloud.layout);
        if let Some(lists) = census.repair(&census, usize::MAX) {
            cloud.adopt(&mut census, lists);
            checker::lists_are_whole(&cloud.layout);
            checker::primaries_are_even(&cloud.layout);
            checker::second_choices_follow_weight(&cloud.layout);
        }
    }

    #[test]
    fn with_any_weights_a_plan_finds_nothing_after_a_repair(
        servers in vec((select(GROUPS), any_weight()), 1..8),
        steps in steps(15),
    ) {
        let mut cloud = GROUPS.iter().fold(Cloud::default(), |cloud, &of| cloud.with(of, 0, 30));
        servers.into_iter().for_each(|(group, weight)| cloud.add_server(group, weight));
        cloud.replan();
        let mut census = Census::of(&cloud.layout);
        for (at, to) in steps {
            step(&mut cloud, &mut census, at, to);
            checker::primaries_are_even(&cloud.layout);
            checker::second_choices_follow_weight(&cloud.layout);
            prop_assert_eq!(cloud.clone().planned().changed(&cloud.layout), 0);
        }
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn drags_move_the_fewest_primaries_and_seldom_need_a_plan(
        (east, west, free) in (1..6_usize, 1..5_usize, 0..400_usize),
        steps in steps(60),
    ) {
        let cloud = Cloud::flat(1, free).with(GROUPS[1], east, 300).with(GROUPS[2], west, 150);
        let mut cloud = cloud.planned();
        let (mut census, mut plans) = (Census::of(&cloud.layout), 0);
        for (at, to) in steps {
            let Some(Cloud { layout: before, .. }) = step(&mut cloud, &mut census, at, to) else {
                plans += 1;
                continue;
            };
            checker::lists_are_whole(&cloud.layout);
            checker::primaries_are_even(&cloud.layout);
            checker::one_failure_is_even(&cloud.layout);
            let fewest = checker::fewest_moves(&before, &cloud.layout);
            prop_assert_eq!(cloud.changed_at(0, &before), fewest);
            prop_assert!(cloud.changed(&before) <= 5, "{} changed", cloud.changed(&before));
            prop_assert_eq!(cloud.clone().planned().changed(&cloud.layout), 0);
        }
        prop_assert!(plans <= 2, "{plans} whole plans");
    }
}

#[test]
fn a_large_fleet_that_has_only_enrolled_is_repaired_without_a_plan() {
    for (east, others, agents) in [(1, 2, 30_000), (3, 4, 100_000), (6, 6, 20_000)] {
        let mut layout = Cloud::flat(others, agents).with(GROUPS[1], east, 0).layout;
        layout.agents.sort_by(|a, b| a.name.cmp(&b.name));
        let lists = Census::of(&layout).enrol();
        layout.agents.iter_mut().zip(lists).for_each(|(it, (_, list))| it.failover_list = list);

        let (mut census, mut plans) = (Census::of(&layout), 0);
        for at in (0..agents).step_by(agents / 200) {
            let (before, agent) = (census.clone(), &mut layout.agents[at]);
            census.remove(&agent.name, None, &agent.failover_list);
            agent.group = group(GROUPS[1]);
            census.add(&agent.name, agent.group.as_ref(), &agent.failover_list);
            let lists = census.repair(&before, 10);
            plans += usize::from(lists.is_none());
            for (name, list) in lists.or_else(|| census.repair(&census, usize::MAX)).unwrap() {
                let at = layout.agents.binary_search_by_key(&&name, |it| &it.name).unwrap();
                let agent = &mut layout.agents[at];
                census.remove(&name, agent.group.as_ref(), &agent.failover_list);
                census.add(&name, agent.group.as_ref(), &list);
                agent.failover_list = list;
            }
        }
        assert_eq!(plans, 0, "of 200 drags among {agents} agents");
    }
}
