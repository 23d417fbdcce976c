//! What is recorded is what happened: terms, times without a server, failovers and drills.

use std::sync::Arc;
use std::time::Duration;

use roost_engine::explain;
use roost_model::{
    Arrival, AvailabilityBy, Blackout, FailoverReport, Mode, MoveCause, NewDrill, Problem, Time,
    WindowSpec,
};
use roost_state::alerting::{put_window, window_runs};
use roost_state::availability::{Records, Survey};
use roost_state::links::{Claim, End, LinkFacts, record_links};
use roost_state::outage_events::record_outages;
use roost_state::rehearsal::{begin_drill, stop_drill};
use roost_state::reports::{aftermath_of, describe_failover};
use roost_state::rows::{AgentRow, FailoverFacts, FailoverRow, ModeChangeRow, MoveRow, Silence};
use roost_state::{Commit, Context, Draft, Heartbeats, decide};
use uuid::Uuid;

use crate::builder::Cloud;
use crate::steps::{Step, link_facts, name};

fn wait(cloud: &mut Cloud, seconds: u64) {
    cloud.now = cloud.now + Duration::from_secs(seconds);
}

/// An agent whose primary is this server.
fn agent_on(cloud: &Cloud, server: &str) -> Arc<AgentRow> {
    let agent = cloud.state.agents.values().find(|it| it.failover_list[0].as_str() == server);
    Arc::clone(agent.unwrap())
}

/// Commits a use case that the server `a` decides.
pub fn on_server(
    cloud: &mut Cloud,
    server: &str,
    use_case: impl FnOnce(&mut Draft) -> Result<(), Problem>,
) -> Commit {
    let own = Some(cloud.state.servers[server].incarnation);
    let heartbeats = Heartbeats { own, ..Heartbeats::default() };
    let context = Context { now: cloud.now, heartbeats, ..Context::default() };
    let ((), commit) = decide(Arc::clone(&cloud.state), context, use_case).unwrap();
    cloud.state = Arc::clone(&commit.after);
    commit
}

/// An agent arrives on `a`, and says that it has looked for a server for 938 ms.
fn arrive(cloud: &mut Cloud, agent: &str, cause: MoveCause) -> MoveRow {
    let same = link_facts(&cloud.state.agents[agent], 2, None, cloud.now);
    let mut facts = LinkFacts { arrival: Arrival { cause, gap_ms: 938 }, ..same };
    if cause == MoveCause::Started {
        (facts.boot, facts.claim) = (Uuid::max(), Claim::Follows(Some((Uuid::nil(), 1))));
    }
    on_server(cloud, "a", |draft| record_links(draft, vec![facts])).history.moves.remove(0)
}

fn explained(cloud: &Cloud, row: &FailoverRow) -> FailoverReport {
    let facts = FailoverFacts { row: row.clone(), ended: None, followed: None, repeats: 0 };
    explain::report(describe_failover(facts), Vec::new(), aftermath_of(&cloud.state, row))
}

#[test]
fn servers_that_died_together_get_no_term() {
    let mut cloud = Cloud::with(&["a", "b", "c"], 0);
    cloud.overdue = cloud.state.servers.values().map(|it| it.incarnation).collect();
    for server in ["a", "b", "c"] {
        cloud.take(&Step::Die(server)).unwrap();
        assert_eq!((cloud.state.master(), cloud.state.epoch()), (None, 1));
    }
    cloud.take(&Step::Start("b")).unwrap();
    assert_eq!((cloud.state.master().unwrap().as_str(), cloud.state.epoch()), ("b", 2));
}

#[test]
fn a_restarted_agent_was_dark_since_it_was_killed() {
    let mut cloud = Cloud::with(&["a"], 2);
    cloud.take(&Step::Disconnect("web-1".to_owned())).unwrap();
    cloud.take(&Step::Disconnect("web-2".to_owned())).unwrap();
    wait(&mut cloud, 106);
    let arrivals = ["web-1", "web-2"].map(|it| arrive(&mut cloud, it, MoveCause::Started));
    assert_eq!(arrivals.each_ref().map(|it| it.gap_ms), [107_000, 106_000]);

    let ((), commit) = cloud.rehearse(|draft| {
        record_outages(draft, &arrivals);
        Ok(())
    });
    let [event] = &commit.history.events[..] else { panic!("{:?}", commit.history.events) };
    assert!(
        event.summary.starts_with("web-1 and web-2 had no server for up to 107 s"),
        "{event:?}"
    );
    assert_eq!(event.changes[1].after.as_deref(), Some("106 s"));
}

#[test]
fn a_silence_has_bounds_and_a_blackout_is_unknown() {
    let mut cloud = Cloud::with(&["a"], 2);
    let from = cloud.now;
    let at = |seconds| from + Duration::from_secs(seconds);
    wait(&mut cloud, 25);
    let end = End::Silent(Silence { heard_at: at(10), due_at: at(15) });
    let facts = link_facts(&cloud.state.agents["web-1"], 1, Some(end), cloud.now);
    on_server(&mut cloud, "a", |draft| record_links(draft, vec![facts]));
    wait(&mut cloud, 20);
    let moves = vec![arrive(&mut cloud, "web-1", MoveCause::Failover)];
    let blackouts = vec![Blackout { began_at: at(40), ended_at: at(60) }];

    let records = Records { moves, blackouts, ..Records::default() };
    let agents = Vec::from_iter(cloud.state.agents.values().map(|it| &**it));
    let seconds = |range: std::ops::Range<Time>, by| {
        let rows = Survey::new(&cloud.state, &records, range).rows(by, &agents);
        Vec::from_iter(
            rows.iter().map(|it| [it.up_ms, it.down_ms, it.unknown_ms].map(|ms| ms / 1_000)),
        )
    };
    assert_eq!(seconds(from..at(100), AvailabilityBy::Agent), [[50, 30, 20], [80, 0, 20]]);
    assert_eq!(seconds(at(20)..at(30), AvailabilityBy::Group), [[10, 10, 0]]);
}

#[test]
fn an_agent_that_was_frozen_when_its_server_died_was_dark_since_then() {
    let mut cloud = Cloud::with(&["a", "b"], 4);
    let on_b = cloud.state.agents.values().filter(|it| it.failover_list[0].as_str() == "b");
    let on_b = Vec::from_iter(on_b.map(|it| it.name.to_string()));
    cloud.take(&Step::Die("b")).unwrap();
    wait(&mut cloud, 1);
    assert_eq!(arrive(&mut cloud, &on_b[0], MoveCause::Failover).gap_ms, 938);
    wait(&mut cloud, 29);
    assert_eq!(arrive(&mut cloud, &on_b[1], MoveCause::Failover).gap_ms, 30_000);
}

#[test]
fn an_agent_that_was_frozen_with_its_server_was_dark_though_their_link_held() {
    let mut cloud = Cloud::with(&["b", "a"], 2);
    let agent = agent_on(&cloud, "a");
    cloud.take(&Step::Die("a")).unwrap();
    let (judged_at, generation) =
        (cloud.state.servers["a"].since, cloud.state.servers["a"].generation);
    wait(&mut cloud, 85);
    cloud.take(&Step::Start("a")).unwrap();

    let facts = link_facts(&agent, agent.link.as_ref().unwrap().number, None, judged_at);
    let moves = on_server(&mut cloud, "a", |draft| record_links(draft, vec![facts])).history.moves;
    let [back] = &moves[..] else { panic!("{moves:?}") };
    assert_eq!(back.at - Duration::from_millis(back.gap_ms), judged_at);
    assert_eq!((back.cause, back.from_generation), (MoveCause::Failover, Some(generation)));
}

#[test]
fn an_outage_begins_when_the_link_closed_and_not_when_that_could_be_recorded() {
    let mut cloud = Cloud::with(&["a"], 1);
    let facts = link_facts(&cloud.state.agents["web-1"], 1, Some(End::Lost), cloud.now);
    let facts = LinkFacts { closed_at: Some(cloud.now), ..facts };
    wait(&mut cloud, 26);
    on_server(&mut cloud, "a", |draft| record_links(draft, vec![facts]));
    wait(&mut cloud, 25);
    assert_eq!(arrive(&mut cloud, "web-1", MoveCause::Started).gap_ms, 51_000);
}

#[test]
fn the_wait_for_a_link_to_be_recorded_is_no_outage() {
    let mut cloud = Cloud::with(&["a", "b"], 4);
    let agent = agent_on(&cloud, "b");
    cloud.take(&Step::Die("b")).unwrap();
    wait(&mut cloud, 1);
    let (arrived_at, arrival) = (cloud.now, Arrival { cause: MoveCause::Failover, gap_ms: 938 });
    let facts = LinkFacts { arrival, ..link_facts(&agent, 2, None, arrived_at) };
    wait(&mut cloud, 29);
    let moves = on_server(&mut cloud, "a", |draft| record_links(draft, vec![facts])).history.moves;
    assert_eq!((moves[0].at, moves[0].gap_ms), (arrived_at, 938));
}

#[test]
fn a_maintenance_that_a_released_server_recorded_is_planned() {
    let cloud = Cloud::with(&["a"], 1);
    let (at, mode) = (cloud.now, Mode::Maintenance);
    let change = ModeChangeRow { server: name("a"), rev: 1, at, mode, planned: false };
    let records = Records { mode_changes: vec![change], ..Records::default() };
    let survey = Survey::new(&cloud.state, &records, at..at + Duration::from_secs(9));
    let row = survey.rows(AvailabilityBy::Server, &[]).remove(0);
    assert_eq!((row.planned_ms, row.down_ms), (9_000, 0));
}

#[test]
fn a_handover_says_how_many_agents_stayed() {
    let mut cloud = Cloud::with(&["a", "b"], 10);
    let failover = cloud.take(&Step::HandOver("b")).unwrap().history.failovers.remove(0);
    let report = explained(&cloud, &failover);
    assert_eq!(report.story.last().unwrap(), "It kept its 5 agents.");
    assert_eq!(report.check_next, ["Nothing: this was planned."]);
}

#[test]
fn advice_ends_when_it_has_been_followed() {
    let mut cloud = Cloud::with(&["a", "b"], 2);
    let failover = cloud.take(&Step::Maintain("a")).unwrap().history.failovers.remove(0);
    assert_eq!(explained(&cloud, &failover).check_next.len(), 2);

    cloud.take(&Step::Return("a")).unwrap();
    for agent in ["web-1", "web-2"] {
        cloud.take(&Step::Connect(agent.to_owned(), "b")).unwrap();
    }
    cloud.take(&Step::Maintain("a")).unwrap();
    assert_eq!(explained(&cloud, &failover).check_next, [""; 0], "a later maintenance is another");
}

#[test]
fn a_drill_that_is_cut_short_says_how_long_it_lasted() {
    let mut cloud = Cloud::with(&["a", "b"], 2);
    let request = NewDrill { server: name("b"), hold_ms: Some(900_000), force: true };
    let drill = cloud.answer(|draft| begin_drill(draft, request.clone(), &[]));
    wait(&mut cloud, 2);
    cloud.answer(|draft| stop_drill(draft, drill.id));
    assert_eq!(cloud.state.drill.as_ref().unwrap().receipt.out_ms(), Some(3_000));
}

#[test]
fn a_removed_agent_counts_until_its_removal() {
    let mut cloud = Cloud::with(&["a"], 2);
    let from = cloud.now;
    cloud.take(&Step::Disconnect("web-1".to_owned())).unwrap();
    wait(&mut cloud, 59);
    let removal = cloud.take(&Step::RemoveAgent("web-1".to_owned())).unwrap();
    wait(&mut cloud, 39);

    let records = Records { former_agents: removal.history.former_agents, ..Records::default() };
    let survey = Survey::new(&cloud.state, &records, from..cloud.now);
    let figures = |query, by| {
        let rows = survey.rows(by, &survey.agents(query, cloud.now).unwrap());
        Vec::from_iter(rows.iter().map(|it| [it.up_ms, it.down_ms]))
    };
    assert_eq!(figures("", AvailabilityBy::Agent), [[1_000, 60_000], [100_000, 0]]);
    assert_eq!(figures("", AvailabilityBy::Group), [[101_000, 60_000]]);
    assert_eq!(figures("name:web-2", AvailabilityBy::Group), [[100_000, 0]]);
    let outage = survey.outages_of(&name("web-1")).remove(0);
    assert!(survey.ended_in_removal(&name("web-1"), &outage));
}

#[test]
fn an_ephemeral_agent_that_stopped_was_never_down() {
    let (mut cloud, job) = (Cloud::with(&["a"], 1), || "job".to_owned());
    let from = cloud.now;
    cloud.take(&Step::Visit(job())).unwrap();
    cloud.take(&Step::Connect(job(), "a")).unwrap();
    cloud.take(&Step::Stop(job())).unwrap();
    wait(&mut cloud, 600);
    let former_agents = cloud.take(&Step::Expire).unwrap().history.former_agents;

    let records = Records { former_agents, ..Records::default() };
    let survey = Survey::new(&cloud.state, &records, from..cloud.now);
    let row = survey.of_agent(&records.former_agents[0].agent);
    assert!(row.up_ms > 0 && row.down_ms == 0, "{row:?}");
    assert!(survey.outages_of(&name("job")).is_empty());
}

#[test]
fn a_window_that_nobody_saw_running_is_found_afterwards() {
    let mut cloud = Cloud::with(&["a"], 1);
    let (since, hour) = (cloud.now, Duration::from_hours(1));
    let spec = || WindowSpec {
        reason: "new disks".to_owned(),
        query: Some("env=prod".to_owned()),
        start: Some((since + hour).to_string()),
        duration_ms: 3_600_000,
        weekly: true,
        ..WindowSpec::default()
    };
    cloud.answer(|draft| put_window(draft, &name("disks"), spec(), false));
    let beginnings = |from: u32, to: u32| {
        let runs = window_runs(&cloud.state, since + hour * from, since + hour * to);
        Vec::from_iter(runs.iter().map(|(run, _)| run.began_at))
    };
    assert_eq!(beginnings(0, 3), [since + hour]);
    assert_eq!(beginnings(0, 200), [since + hour, since + hour * 169]);
    assert!(beginnings(2, 3).is_empty());
}
