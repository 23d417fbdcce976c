//! What the overview says of each state of a cloud.

use std::time::Duration;

use roost_model::{Maintenance, Mode};

use super::*;

const NOW: Time = Time::from_millis(86_400_000);

fn server(name: &str, host: &str) -> Server {
    Server {
        name: name.parse().unwrap(),
        endpoint: format!("{name}:7080/0").parse().unwrap(),
        second_endpoint: None,
        mode: Mode::Normal,
        since: NOW - Duration::from_mins(4),
        maintenance: None,
        drain: None,
        settling: false,
        standby: false,
        master: false,
        group: None,
        weight: Default::default(),
        capacity: None,
        version: "1".to_owned(),
        host: host.to_owned(),
        agent_count: 0,
        assigned_count: 0,
        unreachable_count: 0,
        results_per_second: 0.0,
        last_heartbeat: Some(NOW),
        lease_ms: 5_000,
        clock_offset_ms: 0,
        connection_cap: 12,
    }
}

fn health(servers: &[Server]) -> Health {
    health_with(servers, |facts| assess(&facts))
}

fn health_with(servers: &[Server], judge: impl FnOnce(Facts) -> Health) -> Health {
    let (agents, connections) = Default::default();
    judge(Facts {
        now: NOW,
        servers,
        groups: &[],
        agents,
        conflicts: 0,
        stopped_ephemeral: 0,
        expiring_tokens: &[],
        checks: &[],
        dropping_agents: &[],
        peers: &[],
        connections,
        database_lost_at: None,
        lost_commits: None,
        master_changed: false,
        agent_versions: BTreeSet::new(),
        resilience: &Resilience { can_fail: 1, ..Resilience::default() },
        rebalance: None,
        without_fallback: 0,
        storage: None,
        workers: &[],
        failing_destinations: &[],
        rules: &[],
        uncovered_alerts: None,
        check_alerts: StatusCounts::default(),
    })
}

#[test]
fn the_headline_is_honest_about_shared_fate() {
    assert_eq!(
        health(&[server("a", "x"), server("b", "y")]).headline,
        "Healthy. Any one server can fail."
    );
    assert!(
        health(&[server("a", "x"), server("b", "x")])
            .headline
            .ends_with("so losing that host stops them all.")
    );
    assert!(health(&[server("a", "x")]).headline.ends_with("so it must not fail."));
}

#[test]
fn the_headline_says_how_many_can_fail() {
    let resilience = &Resilience { can_fail: 2, ..Resilience::default() };
    let servers = [server("a", "x"), server("b", "y"), server("c", "z")];
    let health = health_with(&servers, |facts| assess(&Facts { resilience, ..facts }));
    assert_eq!(health.headline, "Healthy. Any 2 servers can fail.");
}

#[test]
fn shared_fate_is_told_once() {
    let servers = [server("a", "x"), server("b", "x")];
    assert!(health(&servers).findings.is_empty());
    let ailing = health_with(&servers, |facts| assess(&Facts { conflicts: 1, ..facts }));
    assert!(ailing.findings[1].text.starts_with("All normal servers run on the host x"));
}

#[test]
fn a_healthy_cloud_explains_its_alert_on_a_change_of_master() {
    let servers = [server("a", "x"), server("b", "y")];
    let health = health_with(&servers, |facts| assess(&Facts { master_changed: true, ..facts }));
    assert_eq!(health.roost, Severity::Ok);
    assert!(health.findings[0].text.contains("change of master"));
}

#[test]
fn a_server_down_in_maintenance_needs_attention_only_when_overdue() {
    let down_until = |expected_end| {
        let maintenance =
            Maintenance { by: "ops".to_owned(), reason: None, since: NOW, expected_end };
        let down = Server { mode: Mode::Down, maintenance: Some(maintenance), ..server("b", "y") };
        health(&[server("a", "x"), down])
    };
    assert_eq!(down_until(NOW + Duration::from_mins(1)).roost, Severity::Ok);
    let overdue = down_until(NOW - Duration::from_mins(5));
    assert_eq!(overdue.findings[0].text, "b's maintenance, begun by ops, is 5 min overdue.");
    assert_eq!(overdue.roost, Severity::Warning);
}

#[test]
fn a_dead_server_is_as_critical_as_its_alert() {
    let health = health(&[server("a", "x"), Server { mode: Mode::Down, ..server("b", "y") }]);
    assert_eq!(health.headline, "In trouble. b has been down for 4 min.");
    assert_eq!(health.roost, Severity::Critical);
}

#[test]
fn the_loss_of_a_whole_group_is_not_blamed_on_one_server() {
    let east: roost_model::GroupName = "east".parse().unwrap();
    let dead = |name| Server { mode: Mode::Down, group: Some(east.clone()), ..server(name, "y") };
    let servers = [server("a", "x"), dead("b"), dead("c")];
    let names = servers[1..].iter().map(|it| it.name.clone()).collect();
    let groups = [Group { name: east, servers: names, agent_count: 4, query: None, priority: 0 }];
    let health = health_with(&servers, |facts| assess(&Facts { groups: &groups, ..facts }));
    assert_eq!(health.headline, "In trouble. b and c are down.");
    assert_eq!(health.findings[0].text, "b and c are down. The first failed 4 min ago.");
    let of_group = health.findings.iter().find(|it| it.text.starts_with("Group east"));
    assert_eq!(of_group.unwrap().severity, Severity::Critical);
}

#[test]
fn the_worst_finding_leads() {
    let health = health(&[Server { mode: Mode::Down, ..server("a", "x") }]);
    assert_eq!(health.headline, "In trouble. No server accepts agents.");
    assert_eq!(health.findings[1].text, "a has been down for 4 min.");
}

#[test]
fn damage_to_the_fleet_leads_and_is_told_from_roost_s_own() {
    let servers = [server("a", "x"), server("b", "y")];
    let check_alerts = StatusCounts { critical: 157, ..StatusCounts::default() };
    let health = health_with(&servers, |facts| assess(&Facts { check_alerts, ..facts }));
    assert_eq!(health.headline, "157 critical alerts are open on checks. Roost itself is working.");
    assert_eq!((health.roost, health.fleet), (Severity::Ok, Severity::Critical));

    let agents = AgentCounts { home: 55, down: 222, ..AgentCounts::default() };
    let health = health_with(&servers, |facts| assess(&Facts { agents, ..facts }));
    assert_eq!(health.headline, "222 of 277 agents are down. Roost itself is working.");
}

#[test]
fn a_cloud_that_cannot_notify_is_not_healthy() {
    let (servers, failing) = ([server("a", "x"), server("b", "y")], ["pager".to_owned()]);
    let health =
        health_with(&servers, |facts| assess(&Facts { failing_destinations: &failing, ..facts }));
    assert_eq!(health.headline, "In trouble. Notifications to pager are not being delivered.");
}
