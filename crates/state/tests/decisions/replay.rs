//! The past that diffs rebuild is the present that was.

use std::sync::Arc;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use roost_model::{AgentState, Mode, Time, Topology, UncertaintyKind};
use roost_state::replay::{Diff, Past, Scene, Sequel};
use roost_state::{Heartbeats, State, reports};

use crate::builder::Cloud;
use crate::steps::{SECRET, Step};

/// Each diff goes through the text that is stored.
fn rebuild(diffs: &[String], at: Time, sequel: Sequel) -> Topology {
    let mut scene = Scene::default();
    diffs.iter().for_each(|diff| scene.apply(serde_json::from_str(diff).unwrap()));
    Past::new(scene, at, sequel).topology()
}

fn stored(diff: &Diff) -> String {
    serde_json::to_string(diff).unwrap()
}

fn present(state: &State, now: Time) -> Topology {
    let mut topology = reports::topology(state, now, &Heartbeats::default());
    for server in topology.servers.iter_mut().filter(|it| it.mode != Mode::Down) {
        server.last_heartbeat = None;
    }
    topology
}

#[test]
fn diffs_rebuild_every_moment_also_across_commits_that_left_none() {
    for seed in 0..30 {
        let (mut cloud, mut rng) = (Cloud::with(&["a"], 2), StdRng::seed_from_u64(seed));
        let mut diffs = vec![stored(&Diff::snapshot(&cloud.state))];
        for round in 0..60 {
            let (before, is_untimed) = (Arc::clone(&cloud.state), rng.random_bool(0.2));
            for _ in 0..if is_untimed { 5 } else { 1 } {
                // Only a released server leaves no diff, and it knows no ephemeral agents.
                let step = Step::draw(&mut rng);
                if !(is_untimed && matches!(step, Step::Expire)) {
                    _ = cloud.take(&step);
                }
            }
            diffs.push(stored(&match is_untimed {
                true => Diff::since(before.cloud.revision, &cloud.state),
                false => Diff::between(&before, &cloud.state),
            }));
            cloud.now = cloud.now + Duration::from_millis(rng.random_range(0..20_000));

            let snapshot = [stored(&Diff::snapshot(&cloud.state))];
            for diffs in [&diffs[..], &snapshot] {
                let past = rebuild(diffs, cloud.now, Sequel::default());
                let past = Topology { uncertainty: Vec::new(), ..past };
                assert_eq!(past, present(&cloud.state, cloud.now), "{seed}, {round}");
            }
        }
        assert!(!diffs.concat().contains(SECRET) && !diffs.concat().contains("secret_hash"));
    }
}

#[test]
fn a_diff_is_as_large_as_its_change() {
    let mut cloud = Cloud::with(&["a", "b"], 300);
    let size = |cloud: &mut Cloud, step| {
        let commit = cloud.take(&step).unwrap();
        Diff::between(&commit.before, &commit.after).size()
    };
    assert_eq!(size(&mut cloud, Step::Secret("key")), 0);
    assert_eq!(size(&mut cloud, Step::Disconnect("web-1".into())), 1);
    assert_eq!(
        size(&mut cloud, Step::Maintain("b")),
        1,
        "its agents lose it with no change to them"
    );
}

#[test]
fn a_server_is_down_once_it_misses_a_heartbeat_and_with_none_left_nothing_is_green() {
    let mut cloud = Cloud::with(&["a", "b"], 4);
    let diffs = [stored(&Diff::snapshot(&cloud.state))];
    let mut verdict = |server| {
        let commit = cloud.take(&Step::Die(server)).unwrap();
        Diff::between(&commit.before, &commit.after)
    };
    let deaths = [verdict("a"), verdict("b")];
    let judged_at = cloud.now + Duration::from_secs(30);
    let last_sign = |count: usize| deaths[count - 1].down_since().unwrap();
    let after = |count: usize, seconds| {
        let at = last_sign(count) + Duration::from_secs(seconds);
        let verdicts = deaths[..count].iter().map(|it| (judged_at, it.clone())).collect();
        rebuild(&diffs, at, Sequel { verdicts, resumed_at: judged_at, ..Sequel::default() })
    };

    let doubtful = after(1, 0);
    assert_eq!(doubtful.servers[0].mode, Mode::Normal);
    assert_eq!(doubtful.uncertainty[0].kind, UncertaintyKind::ServerSilent);

    let one = after(1, 1);
    let servers = Vec::from_iter(one.servers.iter().map(|it| (it.mode, it.master, it.agent_count)));
    assert_eq!(servers, [(Mode::Down, false, 0), (Mode::Normal, false, 2)]);
    assert_eq!(
        (one.uncertainty[0].kind, one.uncertainty[0].to),
        (UncertaintyKind::ServerSilent, judged_at)
    );

    let all = after(2, 1);
    assert!(all.agents.iter().all(|agent| agent.state == AgentState::Searching));
    let [gap] = &all.uncertainty[..] else { panic!("{:?}", all.uncertainty) };
    assert_eq!((gap.kind, gap.from, gap.to), (UncertaintyKind::NoServer, last_sign(2), judged_at));
}

/// This text must never be edited: databases hold its like. Its last field stands for one of a later release.
#[test]
fn the_first_stored_form_of_a_diff_stays_readable() {
    let diff = r#"{
        "outline": {"groups": [{"id": "00000000-0000-0000-0000-000000000001", "name": "east"}],
            "servers": ["a"], "master": "a", "agent_grace_ms": 60000},
        "servers": [{"name": "a", "endpoint": {"address": "a.example", "port": 7080, "secure_port": 0},
            "group_id": null, "weight": 1, "capacity": null, "duty": "normal", "life": "up",
            "since": "1970-01-01T00:00:01Z", "settling": false, "lease_ms": 5000, "connection_cap": 12,
            "version": "0.1.1", "host": "a"}],
        "descriptions": [[{"labels": {"env": "prod"}, "version": "0.1.1", "enrolled_at": "1970-01-01T00:00:02Z"}, ["web"]]],
        "assignments": [[{"group_id": "00000000-0000-0000-0000-000000000001", "failover_list": ["a"]}, ["web"]]],
        "connections": [[{"server": "a", "since": "1970-01-01T00:00:03Z"}, ["web"]]],
        "later": [1]
    }"#;
    let Topology { groups, servers, agents, .. } =
        rebuild(&[diff.to_owned()], Time::from_millis(9_000), Sequel::default());
    assert_eq!(
        (groups[0].agent_count, servers[0].master, agents[0].state),
        (1, true, AgentState::Home)
    );
}
