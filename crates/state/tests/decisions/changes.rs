//! What holds after any steps in any order.

use std::collections::BTreeSet;

use rand::SeedableRng;
use rand::rngs::StdRng;
use roost_model::{AgentCounts, AgentState, Configuration, Mode};
use roost_state::configuration::{apply_configuration, export_configuration};
use roost_state::group_rules::misplaced_agents;
use roost_state::rehearsal::{resilience, situation_of};
use roost_state::reports::{all_agents, count_agents, describe_groups, describe_servers};
use roost_state::rows::ServerRow;
use roost_state::{Commit, Delta, Heartbeats};

use crate::builder::{Cloud, kinds};
use crate::steps::{SECRET, Step, admin, assert_same};

/// Shows `check` each commit of many runs of random steps, with the seed and the step that made it.
fn after_each_commit(mut check: impl FnMut(&Cloud, &Commit, &str)) {
    for seed in 0..40 {
        let (mut cloud, mut rng) = (Cloud::with(&["a"], 2), StdRng::seed_from_u64(seed));
        for step in (0..170).map(|_| Step::draw(&mut rng)) {
            if let Some(commit) = cloud.take(&step).ok().filter(|commit| !commit.is_empty()) {
                check(&cloud, &commit, &format!("seed {seed}, {step:?}"));
            }
        }
    }
}

#[test]
fn logged_changes_take_a_follower_to_the_same_state_and_hold_no_secret() {
    let (mut logged, mut seen) = (0, BTreeSet::new());
    after_each_commit(|_, commit, context| {
        seen.extend(kinds(commit));
        assert!(!serde_json::to_string(&commit.facts).unwrap().contains(SECRET), "{context}");
        assert!(!format!("{:?}", commit.history.events).contains(SECRET), "{context}");
        let Ok(json) = serde_json::to_string(&commit.changes) else { return };
        assert!(!json.contains(SECRET), "{context}");
        let (cloud, changes) = (commit.after.cloud, serde_json::from_str(&json).unwrap());
        let delta = Delta { cloud, whole: false, commits: vec![(cloud.revision, changes)] };
        assert_same(&commit.before.after(delta), &commit.after, context);
        logged += 1;
    });
    assert!(logged > 1_000 && seen.len() > 20, "{logged} commits of {seen:?}");
}

#[test]
fn each_count_is_what_a_pass_over_the_fleet_finds() {
    after_each_commit(|Cloud { state, now, .. }, _, context| {
        let agents = Vec::from_iter(all_agents(state, *now).map(|seen| seen.placement()));
        let in_state = |wanted| agents.iter().filter(|it| it.state == wanted).count();
        let [home, away, searching, down] =
            [AgentState::Home, AgentState::Away, AgentState::Searching, AgentState::Down]
                .map(in_state);
        assert_eq!(
            count_agents(state, *now),
            AgentCounts { home, away, searching, down },
            "{context}"
        );
        for server in describe_servers(state, *now, &Heartbeats::default()) {
            let name = Some(server.name);
            assert_eq!(
                server.agent_count,
                agents.iter().filter(|it| it.server == name).count(),
                "{context}"
            );
            assert_eq!(
                server.assigned_count,
                agents.iter().filter(|it| it.primary == name).count(),
                "{context}"
            );
        }
        for group in describe_groups(state) {
            let members = agents.iter().filter(|it| it.group.as_ref() == Some(&group.name));
            assert_eq!(group.agent_count, members.count(), "{context}");
        }
        let names = BTreeSet::from_iter(agents.iter().map(|it| it.name.as_str().to_lowercase()));
        assert_eq!(names.len(), agents.len(), "{context}: two names differ only in case");
    });
}

#[test]
fn the_lease_and_every_monitor_are_with_a_live_server_after_each_commit() {
    after_each_commit(|Cloud { state, .. }, _, context| {
        let mode_of = |name| state.servers.get(name).map(|server| server.mode());
        let best = [Mode::Normal, Mode::Maintenance]
            .into_iter()
            .find(|mode| state.servers.values().any(|it| it.mode() == *mode));
        assert_eq!(state.master().and_then(mode_of), best, "{context}");
        let is_any_open = state.servers.values().any(ServerRow::accepts_agents);
        for check in state.checks.values().filter(|it| it.is_monitor()).map(|it| &it.id) {
            let owner = state.monitors[check].owner.as_ref().map(|name| &state.servers[name]);
            assert_eq!(owner.is_some_and(ServerRow::is_alive), best.is_some(), "{context}");
            assert_eq!(owner.is_some_and(ServerRow::accepts_agents), is_any_open, "{context}");
        }
    });
}

#[test]
fn what_is_kept_of_a_pass_over_the_fleet_is_never_out_of_date() {
    after_each_commit(|Cloud { state, .. }, _, context| {
        let afresh = roost_engine::forecast::resilience(&situation_of(state));
        assert_eq!(*resilience(state), afresh, "{context}");
        for check in state.checks.values() {
            let picks_some = state.agents.values().any(|agent| state.runs(agent, check));
            assert_eq!(state.is_idle(check), !picks_some, "{context}");
        }
    });
}

#[test]
fn only_a_host_s_new_labels_leave_an_agent_against_the_rules_and_the_master_finds_it() {
    let mut waited = 0;
    after_each_commit(|Cloud { state, .. }, commit, context| {
        if misplaced_agents(&commit.before, None).is_empty() {
            let misplaced = misplaced_agents(state, None);
            assert!(misplaced.is_empty() || context.contains("Relabel"), "{context}");
            assert_eq!(misplaced_agents(state, Some(&commit.before)), misplaced, "{context}");
            waited += misplaced.len();
        }
        for agent in state.agents.values() {
            assert!(agent.group_id.is_none_or(|id| state.groups.contains_key(&id)), "{context}");
        }
    });
    assert!(waited > 0);
}

#[test]
fn applying_an_export_changes_no_membership_and_no_label() {
    after_each_commit(|cloud, _, context| {
        if misplaced_agents(&cloud.state, None).is_empty() {
            let Configuration { groups, agents, .. } = export_configuration(&cloud.state, &admin());
            let file = Configuration { groups, agents, ..Configuration::default() };
            let (_, commit) = cloud.rehearse(|draft| apply_configuration(draft, &admin(), &file));
            assert!(commit.is_empty(), "{context}: {:?}", commit.changes);
        }
    });
}
