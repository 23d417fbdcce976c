//! Cases that an operator would try, with the figures that the manual promises.

use std::collections::BTreeSet;

use roost_engine::planner::{Census, plan};
use roost_model::ServerName;

use crate::checker;
use crate::fixture::{Cloud, enrol, group};

const EAST: Option<&str> = Some("east");
const WEST: Option<&str> = Some("west");

#[test]
fn no_servers_give_empty_lists() {
    let layout = Cloud::flat(0, 2).layout;
    assert_eq!(plan(&layout), [Vec::<ServerName>::new(), Vec::new()]);
    assert_eq!(enrol(&layout), [(0, Vec::new()), (1, Vec::new())]);
}

#[test]
fn a_fifth_server_takes_a_fifth_and_little_else_changes() {
    let mut cloud = Cloud::flat(4, 1000).planned().with(None, 1, 0);
    let before = cloud.replan();
    assert_eq!(cloud.changed_at(0, &before), 200);
    assert!(cloud.changed_at(1, &before) <= 210, "{}", cloud.changed_at(1, &before));
    checker::survivors_are_even(&cloud.layout);
}

#[test]
fn a_removed_servers_agents_stay_where_they_failed_over_to() {
    let mut cloud = Cloud::flat(5, 1000).planned();
    let gone = cloud.layout.servers.remove(2).name;
    let before = cloud.replan();
    for (was, is) in before.agents.iter().zip(&cloud.layout.agents) {
        assert_eq!(was.failover_list.iter().find(|name| **name != gone), is.failover_list.first());
    }
}

#[test]
fn a_lone_servers_agents_fall_back_evenly_on_the_other_group() {
    let cloud = Cloud::default().with(EAST, 2, 40).with(WEST, 1, 20).planned();
    assert_eq!(cloud.column(EAST, 0), [20, 20, 0]);
    assert_eq!(cloud.column(EAST, 2), [0, 0, 40]);
    assert_eq!(cloud.column(WEST, 0), [0, 0, 20]);
    assert_eq!(cloud.column(WEST, 1), [10, 10, 0]);
}

#[test]
fn small_groups_do_not_all_fall_back_on_one_server() {
    let groups = ["a", "b", "c", "d"].map(Some);
    let cloud = groups.iter().fold(Cloud::default(), |cloud, &of| cloud.with(of, 1, 1)).planned();
    let seconds = cloud.layout.agents.iter().map(|agent| &agent.failover_list[1]);
    assert_eq!(seconds.collect::<BTreeSet<_>>().len(), 4);
}

#[test]
fn moving_three_agents_disturbs_few_others() {
    // Each leaves one gap among east's servers and one among west's, and one agent fills a gap.
    for (east, west, others) in [(2, 1, 1), (3, 2, 3), (5, 4, 6)] {
        let start = Cloud::default().with(EAST, east, 40).with(WEST, west, 20).planned();
        for (first, step) in (0..20).flat_map(|first| [(first, 1), (first, 9)]) {
            let mut cloud = start.clone();
            for agent in cloud.layout.agents.iter_mut().skip(first).step_by(step).take(3) {
                agent.group = group(WEST);
            }
            let before = cloud.replan();
            assert!(cloud.changed(&before) <= 3 + others, "{} changed", cloud.changed(&before));
        }
    }
}

#[test]
fn a_group_evens_out_over_a_third_server_while_a_standby_idles() {
    let mut cloud = Cloud::flat(1, 0).with(EAST, 2, 60).planned().with(EAST, 1, 0);
    let before = cloud.replan();
    assert_eq!(cloud.column(EAST, 0), [0, 20, 20, 20]);
    assert_eq!(cloud.changed_at(0, &before), 20);
}

#[test]
fn agents_with_no_servers_of_their_own_level_the_total() {
    let cloud = Cloud::flat(1, 0).with(EAST, 1, 30).with(WEST, 1, 4).with(Some("north"), 0, 16);
    assert_eq!(cloud.planned().column(Some("north"), 0), [10, 0, 6]);
}

#[test]
fn weights_count_in_second_choices_too() {
    let mut cloud = Cloud::flat(0, 600);
    (1..=3).for_each(|weight| cloud.add_server(None, weight));
    cloud.replan();
    assert_eq!(cloud.column(None, 0), [100, 200, 300]);
    assert_eq!(cloud.column(None, 1), [50 + 100, 40 + 200, 60 + 150]);
}

#[test]
fn a_thousand_agents_survive_evenly_on_two_to_ten_servers() {
    for (servers, of) in (2..=10).flat_map(|servers| [(servers, None), (servers, EAST)]) {
        let cloud = Cloud::default().with(of, servers, 1000).planned();
        checker::primaries_are_even(&cloud.layout);
        checker::survivors_are_even(&cloud.layout);
    }
}

#[test]
fn identical_lists_are_spread_at_every_position() {
    let mut cloud = Cloud::flat(10, 1000);
    let list: Vec<_> = cloud.layout.servers.iter().map(|server| server.name.clone()).collect();
    cloud.layout.agents.iter_mut().for_each(|agent| agent.failover_list = list.clone());
    checker::survivors_are_even(&cloud.planned().layout);
}

#[test]
fn lists_that_are_uneven_only_deep_down_are_spread_there() {
    let mut cloud = Cloud::flat(10, 1000).planned();
    cloud.layout.agents.iter_mut().for_each(|agent| agent.failover_list[3..].sort());
    let before = cloud.replan();
    assert_eq!([0, 1, 2].map(|position| cloud.changed_at(position, &before)), [0; 3]);
    checker::survivors_are_even(&cloud.layout);
}

#[test]
fn a_thousand_agents_enrolled_one_by_one_are_as_good_as_planned() {
    for servers in 2..=10 {
        let mut cloud = Cloud::flat(servers, 0);
        let mut census = Census::of(&cloud.layout);
        for at in 0..1000 {
            cloud.add_agent(None);
            census.add(&cloud.layout.agents[at].name, None, &[]);
            let lists = census.enrol();
            cloud.adopt(&mut census, lists);
        }
        checker::lists_are_whole(&cloud.layout);
        checker::primaries_are_even(&cloud.layout);
        checker::survivors_are_even(&cloud.layout);
        let before = cloud.replan();
        assert_eq!(cloud.changed(&before), 0, "on {servers} servers");
    }
}
