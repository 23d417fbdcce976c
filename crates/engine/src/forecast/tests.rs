//! Forecasts for small clouds whose answers can be worked out by hand.

use super::*;

/// The servers a, b and c, of which a alone is in the group `east`, with all the agents.
struct Example {
    east: GroupName,
    servers: Vec<ServerName>,
    agents: Vec<(AgentName, Vec<ServerName>)>,
}

impl Example {
    /// One agent for each list, such as `bac`, on its primary.
    fn new(lists: &[&str]) -> Self {
        let servers = |list: &str| list.chars().map(|s| s.to_string().parse().unwrap()).collect();
        let agent = |(n, list): (usize, &&str)| (format!("w{n}").parse().unwrap(), servers(list));
        let agents = lists.iter().enumerate().map(agent).collect();
        Self { east: "east".parse().unwrap(), servers: servers("abc"), agents }
    }

    fn situation(&self, capacity: Option<u32>) -> Situation<'_> {
        let servers = self.servers.iter().map(|name| {
            let group = Some(&self.east).filter(|_| *name == "a");
            (name, ServerFacts { group, admission: Admission::Open, capacity, most_agents: None })
        });
        let agents = self.agents.iter().map(|(name, list)| AgentFacts {
            name,
            group: Some(&self.east),
            list,
            server: list.first(),
            waiting: false,
            pinned: false,
            unreachable: Vec::new(),
        });
        Situation { servers: servers.collect(), agents: agents.collect() }
    }
}

fn failing(situation: &Situation, servers: &str) -> String {
    compare(situation, &situation.without(|name| servers.contains(name.as_str()))).summary
}

#[test]
fn agents_land_on_the_first_server_that_they_can_reach() {
    let example = Example::new(&["abc", "acb", "bca"]);
    let mut situation = example.situation(None);
    assert_eq!(
        failing(&situation, "a"),
        "2 agents would move: 1 to b and 1 to c. w0 and w1 would be outside their group."
    );

    situation.agents[2].unreachable = vec![&example.servers[2]];
    assert_eq!(failing(&situation, "b"), "1 agent would move to a.");
    assert!(failing(&situation, "ab").ends_with("w2 would have nowhere to go."));
}

#[test]
fn large_shares_have_separators() {
    let mut example = Example::new(&["abc", "acb"].repeat(1_200));
    example.agents.sort();
    let summary = failing(&example.situation(Some(100)), "a");
    assert!(
        summary.starts_with("2,400 agents would move: 1,200 to b and 1,200 to c."),
        "{summary}"
    );
    assert!(summary.ends_with("exceeded on b by 1,100 and c by 1,100."), "{summary}");
}

#[test]
fn an_agent_stays_on_a_server_that_it_could_not_dial_again() {
    let example = Example::new(&["bac"]);
    let mut situation = example.situation(None);
    situation.agents[0].unreachable = vec![&example.servers[1]];

    assert_eq!(failing(&situation, "a"), "No agent would move.");
}

#[test]
fn a_pin_holds_until_its_server_fails() {
    let example = Example::new(&["bca"]);
    let mut situation = example.situation(None);
    (situation.agents[0].server, situation.agents[0].pinned) = (Some(&example.servers[0]), true);

    assert_eq!(failing(&situation, "b"), "No agent would move.");
    assert!(failing(&situation, "a").starts_with("1 agent would move to b."));
}

#[test]
fn a_move_that_is_under_way_is_not_blamed_on_the_change() {
    let example = Example::new(&["bca"]);
    let mut situation = example.situation(None);
    situation.agents[0].server = Some(&example.servers[2]);

    assert_eq!(failing(&situation, "a"), "No agent would move.");
    assert_eq!(failing(&situation, "c"), "1 agent would move to b.");
}

#[test]
fn nor_is_a_drain() {
    let example = Example::new(&["bca"]);
    let mut situation = example.situation(None);
    situation.servers.get_mut(&example.servers[1]).unwrap().admission = Admission::Draining;

    assert_eq!(failing(&situation, "c"), "No agent would move.");
    assert_eq!(failing(&situation, "bc"), "1 agent would move to a.");
}

#[test]
fn the_lower_of_capacity_and_open_files_bounds_a_server() {
    let example = Example::new(&["abc", "acb", "bac", "bca", "cab", "cba"]);
    let said = |capacity, most_agents| {
        let mut situation = example.situation(capacity);
        situation.servers.get_mut(&example.servers[2]).unwrap().most_agents = Some(most_agents);
        let resilience = resilience(&situation);
        format!("{}. {}", resilience.can_fail, resilience.limit)
    };
    let too_much = "1. Losing a and b would be too much.";
    let files = format!("{too_much} The limit on open files would be exceeded on c by 2 agents.");
    assert_eq!(said(None, 6), "2. One must be left to hold the agents.");
    assert_eq!([said(None, 4), said(Some(5), 4)], [files.as_str(); 2]);
    assert_eq!(said(Some(3), 4), format!("{too_much} Capacity would be exceeded on c by 3."));
}

#[test]
fn capacity_and_reach_bound_how_many_can_fail() {
    let example = Example::new(&["abc", "acb", "bac", "bca", "cab", "cba"]);
    let can_fail = |capacity| resilience(&example.situation(capacity)).can_fail;
    assert_eq!(
        [None, Some(6), Some(5), Some(3), Some(2), Some(1)].map(can_fail),
        [2, 2, 1, 1, 0, 0]
    );
    assert_eq!(
        resilience(&example.situation(Some(5))).limit,
        "Losing a and b would be too much. Capacity would be exceeded on c by 1."
    );
    assert_eq!(resilience(&example.situation(None)).worst_loss.unwrap().server, "a");

    let mut situation = example.situation(None);
    situation.agents[5].unreachable = vec![&example.servers[0], &example.servers[1]];
    let cut_off = resilience(&situation);
    assert_eq!((cut_off.can_fail, cut_off.worst_loss.unwrap().server.as_str()), (0, "c"));
}
