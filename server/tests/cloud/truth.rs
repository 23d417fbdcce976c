//! The history agrees with what was really done, and availability and the incident report are made from it.

use std::time::Duration;

use roost_model::{
    AgentAvailability, AvailabilityReport, CheckState, Event, Incident, Intent, Mode, Replay,
    TermCause, Time, Topology,
};
use roost_testkit::{Cloud, Deed, Receiver, Server, Target, Truth, eventually};
use serde_json::json;
use tokio::time::sleep;

use crate::support::*;

test_on! { [sqlite, postgres]:
    a_total_outage_is_on_record_as_it_was,
    planned_time_is_counted_apart,
    a_silent_agent_has_one_start_in_its_incident_its_outage_and_the_replay,
}
test_on! { [postgres]:
    a_verdict_that_has_to_wait_does_not_shorten_the_time_without_a_master,
    an_agent_that_froze_with_its_server_was_not_available,
}
test_on! { [own_postgres]:
    a_check_that_recovers_in_a_blackout_failed_once_and_until_then,
    a_check_that_fails_in_a_blackout_began_then,
    a_failure_within_a_blackout_is_dated_as_closely_as_it_is_known,
}
test_on! { [sqlite]:
    a_firing_that_arrives_after_its_end_is_marked,
    a_report_leads_with_the_failover_that_was_not_planned,
    a_report_on_an_incident_sets_apart_what_else_happened,
}

/// How long a fault is kept in force: long enough for a blackout, and for an event about the agents.
const FAULT: Duration = Duration::from_secs(6);

/// How far apart two readings of one moment can be.
const SLACK: Duration = Duration::from_millis(100);

async fn until_recorded(server: &Server, search: &str) -> Vec<Event> {
    eventually(search, || server.api.events(search), |found| !found.is_empty()).await
}

async fn availability(server: &Server, agent: &str) -> AgentAvailability {
    server.api.get(&format!("agents/{agent}/availability")).await.unwrap()
}

async fn a_total_outage_is_on_record_as_it_was(cloud: Cloud) {
    let mut servers = cloud.servers(["a --lease 2s", "b --lease 2s", "c --lease 2s"]).await;
    let _agents = cloud.swarm("web", 6, &servers[0]).await;
    let mut lone = cloud.agent("lone", &servers[0]).await;
    servers[0].sees_agents_home(7).await;
    let check = json!({"kind": "host", "interval_ms": 500, "query": "web-0001"});
    put(&servers[0], "checks/load", check).await;
    let results = || servers[0].api.results("web-0001", "load");
    eventually("the check runs", results, |all| !all.is_empty()).await;

    let mut truth = Truth::default();
    lone.kill();
    let lone_killed = Truth::now();
    let is_gone = |agent: &roost_model::Agent| agent.server.is_none();
    eventually("lone is missed", || servers[2].api.agent("lone"), is_gone).await;
    servers.iter_mut().for_each(|server| server.process.kill());
    let all_killed = Truth::now();
    sleep(FAULT).await;
    let [.., c] = &mut servers;
    truth.note(Deed::Killed("c".to_owned()), all_killed);
    c.restart().await;
    truth.note(Deed::AgentKilled("lone".to_owned()), lone_killed);
    lone.restart();
    c.sees_master("c").await;
    c.sees_agents_on(7, "c").await;
    for name in ["a", "b"] {
        c.sees(name, Mode::Down).await;
        truth.note(Deed::Killed(name.to_owned()), all_killed);
    }

    assert_eq!(until_recorded(c, "kind:blackout").await.len(), 1);
    assert_eq!(truth.disagreements(&c.api).await, [""; 0]);
    let both = truth.beside_timeline(&c.api).await;
    assert_has(&both, "| c is killed | |");
    assert_has(&both, "| | c started. |");
    let mut false_log = Truth::default();
    false_log.note(Deed::Maintenance("c".to_owned()), all_killed);
    let found = false_log.disagreements(&c.api).await.join("\n");
    assert_has(&found, "the timeline has no maintenance_started for Maintenance(\"c\")");
    assert_has(&found, "the timeline wrongly says at");
    let terms = c.api.terms().await.unwrap();
    assert_eq!((terms.len(), terms[1].cause), (2, TermCause::First), "{terms:?}");
    let failover = c.api.failover(terms[0].failover.unwrap()).await.unwrap().failover;
    assert!(failover.succession.unwrap().vacant_ms.unwrap() >= 6_000);

    let dark = until_recorded(c, "kind:agents_dark agent:lone").await;
    assert_eq!((dark.len(), dark[0].change_count), (1, 7), "{dark:?}");
    let lone = availability(c, "lone").await;
    let known = lone.availability.up_ms + lone.availability.down_ms + lone.availability.unknown_ms;
    assert!(lone.availability.dark_ms.unwrap() >= 6_000 && lone.outages.len() == 1, "{lone:?}");
    assert!(u128::from(known) <= lone.coverage.to.since(lone.coverage.from).as_millis());
    let metrics =
        request(&c.port, "GET /metrics").bearer_auth(cloud.token("viewer").await.expose());
    assert_has(
        &metrics.send().await.unwrap().text().await.unwrap(),
        "roost_agent_up{agent=\"lone\"} 1",
    );

    let shell = cloud.terminal(c).await;
    let line = format!("incident-report {}", failover.id);
    let says_delay = |report: &String| report.contains("Results that were delayed by 5 s or more");
    let report =
        eventually("the backlog is in", async || Ok::<_, ()>(shell.says(&line).await), says_delay)
            .await;
    for part in [
        "c became master",
        "| Detection | at most",
        "| Back in service |",
        "7 agents had no server",
        "No server wrote",
        "only the destinations have those notifications",
        "Created the check load",
    ] {
        assert_has(&report, part);
    }
    let within = format!("history --from {all_killed} --to {}", all_killed + FAULT / 2);
    assert_has(&shell.exits(0, &within).await, "No server wrote to the database for");
    assert_has(&shell.says("incident-report --html --from -1h").await, "<td>lone</td>");
    assert_has(&shell.says("availability --by check").await, "load");
    assert_has(&shell.says("availability --by group --csv").await, "\"(no group)\"");
    assert_has(&shell.exits(1, "availability --to 2001-01-01").await, "before the oldest record");
}

async fn a_verdict_that_has_to_wait_does_not_shorten_the_time_without_a_master(cloud: Cloud) {
    const WAIT: Duration = Duration::from_secs(2);
    let mut a = cloud.server("a").await;
    let b = cloud.server("b").await;
    b.sees_master("a").await;
    let mut other_commit = cloud.database.session().await;
    other_commit.run("BEGIN; UPDATE cloud SET revision = revision").await;
    a.process.kill();
    sleep(WAIT).await;
    other_commit.run("ROLLBACK").await;
    b.sees_master("b").await;

    let terms = b.api.terms().await.unwrap();
    let failover = b.api.failover(terms[0].failover.unwrap()).await.unwrap().failover;
    let vacancy = Duration::from_millis(failover.succession.unwrap().vacant_ms.unwrap());
    assert!(vacancy >= WAIT, "{vacancy:?}");
}

async fn an_agent_that_froze_with_its_server_was_not_available(cloud: Cloud) {
    let mut a = cloud.server("a --lease 2s").await;
    let mut agent = cloud.agent("web", &a).await;
    a.sees_agents_home(1).await;
    let b = cloud.server("b").await;
    agent.freeze().await;
    a.process.freeze().await;
    let frozen_at = Truth::now();
    b.sees("a", Mode::Down).await;
    let down_for = Truth::now().since(frozen_at);
    a.process.resume();
    b.sees("a", Mode::Normal).await;
    b.sees_agents_on(1, "a").await;
    agent.resume();

    let web = availability(&b, "web").await.availability;
    assert!(Duration::from_millis(web.down_ms) >= down_for, "{web:?} for {down_for:?}");
    let failover = b.api.events("kind:server_down").await.unwrap()[0].failover.unwrap();
    assert_has(&b.api.failover(failover).await.unwrap().story.join(" "), "1 came back to it");
}

async fn a_report_leads_with_the_failover_that_was_not_planned(cloud: Cloud) {
    let a = cloud.server("a").await;
    let mut b = cloud.server("b").await;
    a.api.set_mode("a", Intent::Maintenance).await.unwrap();
    a.sees_master("b").await;
    a.api.set_mode("a", Intent::Normal).await.unwrap();
    b.process.kill();
    a.sees_master("a").await;

    let shell = cloud.terminal(&a).await;
    let open = eventually("both alerts are open", || open_alerts(&a), |it| it.len() == 2).await;
    shell.says("acknowledge kind:master_changed").await;
    let own = shell.says(&format!("incident-report {}", open[0].incident_id.unwrap())).await;
    assert_has(&own, "| Acknowledged | no |");
    assert_has(&own, "### Also in this range: planned failover");

    let report = shell.says("incident-report --from -1h").await;
    let first = report.lines().find(|line| line.starts_with("### ")).unwrap();
    assert_has(first, "b's process ended");
    assert_has(&report, "### Planned failover");
}

async fn a_report_on_an_incident_sets_apart_what_else_happened(cloud: Cloud) {
    let [a, mut b] = cloud.servers(["a --agent-grace 1s", "b"]).await;
    let mut agent = cloud.agent("db", &a).await;
    a.sees_agents_home(1).await;
    b.process.kill();
    let incidents = async |search: &str| {
        let path = format!("incidents?q={search}");
        eventually(search, || a.api.all::<Incident>(&path), |it| it.len() == 1).await.remove(0)
    };
    let of_server = incidents("kind:server_down").await;
    a.sees_agents_on(1, "a").await;
    agent.kill();
    let of_agent = incidents("kind:agent_down").await;

    let shell = cloud.terminal(&a).await;
    let report = shell.says(&format!("incident-report {}", of_agent.id)).await;
    let headings = Vec::from_iter(report.lines().filter(|line| line.starts_with("### ")));
    assert_eq!(headings[0], "### The incident, with 1 alert");
    assert_has(headings[1], "### Also in this range: failover ");
    assert_has(&report, "| Resolved | not yet |");
    assert_has(&report, "| Not part of this incident: The server b went down");
    let other = shell.says(&format!("incident-report {}", of_server.id)).await;
    assert_has(&other, "### Failover ");
    assert_has(&other, "| db (not part of this incident) |");
    assert_has(&report, "| db |");

    b.restart().await;
    let open = || a.api.all::<Incident>("incidents?q=kind:server_down+is:open");
    eventually("the first death is over", open, Vec::is_empty).await;
    let over = shell.says(&format!("incident-report {}", of_server.id)).await;
    let mut late = cloud.agent("late", &a).await;
    eventually("it is connected", || a.api.agent("late"), |it| it.server.is_some()).await;
    late.kill();
    let read = async || Ok::<_, ()>(shell.says(&format!("incident-report {}", of_server.id)).await);
    let after = eventually("its outage is in the range", read, |it| it.contains("| late ")).await;
    assert_has(&after, "| late (not part of this incident) |");
    assert_has(&over, "It is over. At its worst, it read: The server b went down at ");
    // Servers that die within 6 s of each other have died together.
    sleep((of_server.began_at + Duration::from_secs(9)).since(Truth::now())).await;
    b.process.kill();
    let again = incidents("kind:server_down+is:open").await;
    let report = shell.says(&format!("incident-report {}", again.id)).await;
    let counts =
        ["### Failover ", "### Also in this range: failover "].map(|it| report.matches(it).count());
    assert_eq!(counts, [1, 1], "{report}");
}

async fn a_check_that_recovers_in_a_blackout_failed_once_and_until_then(mut cloud: Cloud) {
    let (a, target) = (cloud.server("a --outage-notice 1h").await, Target::start().await);
    let _agent = cloud.agent("web", &a).await;
    target.answer_with(500);
    a.api.put_check("shop", &http_check(&target)).await.unwrap();
    let incidents = || a.api.all::<Incident>("incidents?q=check:shop");
    let id = eventually("it fails", incidents, |it| it.len() == 1).await[0].id;

    cloud.database.postgres().crash();
    target.is_probed(2).await;
    target.answer_with(200);
    target.is_probed(2).await;
    let repaired_at = Truth::now();
    sleep(FAULT).await;
    cloud.database.postgres().recover().await;
    eventually("it is over", incidents, |it| it.iter().any(|it| it.resolved_at.is_some())).await;
    until_recorded(&a, "kind:blackout").await;

    let report = cloud.terminal(&a).await.says(&format!("incident-report {id}")).await;
    let (_, row) = report.split_once("| Last bad result | ").unwrap_or_else(|| panic!("{report}"));
    let last_bad: Time = serde_json::from_value(json!(format!("{}Z", &row[..19]))).unwrap();
    assert!(last_bad <= repaired_at, "{repaired_at}: {report}");
    let checks: AvailabilityReport = a.api.get("availability?by=check").await.unwrap();
    assert_eq!(checks.overall.outage_count, 1, "{checks:?}");
    assert_has(&report, "Results that were delayed by 5 s or more");

    // The next incident begins more than 6 s later, with those delays in the first minute of its report.
    sleep(FAULT).await;
    target.answer_with(500);
    let both = eventually("it fails again", incidents, |it| it.len() == 2).await;
    let next = both.iter().find(|it| it.id != id).unwrap().id;
    let report = cloud.terminal(&a).await.says(&format!("incident-report {next}")).await;
    assert_has(&report, "No result was delayed by 5 s or more.");
}

async fn a_check_that_fails_in_a_blackout_began_then(mut cloud: Cloud) {
    let (a, target) = (cloud.server("a --outage-notice 1h").await, Target::start().await);
    let _agent = cloud.agent("web", &a).await;
    a.api.put_check("shop", &http_check(&target)).await.unwrap();
    target.is_probed(2).await;
    cloud.database.postgres().crash();
    let broken_at = Truth::now();
    target.answer_with(500);
    sleep(FAULT).await;
    let back_at = Truth::now();
    cloud.database.postgres().recover().await;

    let incidents = || a.api.all::<Incident>("incidents?q=check:shop");
    let began_at = eventually("it fails", incidents, |it| it.len() == 1).await[0].began_at;
    assert!((broken_at - SLACK..back_at).contains(&began_at), "{began_at} for {broken_at}");
}

async fn a_failure_within_a_blackout_is_dated_as_closely_as_it_is_known(mut cloud: Cloud) {
    let [mut a, b] = cloud.servers(["a --outage-notice 1h", "b --outage-notice 1h"]).await;
    let (target, _agent) = (Target::start().await, cloud.agent("web", &b).await);
    b.api.put_check("shop", &http_check(&target)).await.unwrap();
    eventually("it is ok", || b.api.check("shop"), |it| it.agents.ok == 1).await;

    cloud.database.postgres().crash();
    let lost_at = Truth::now();
    target.answer_with(500);
    target.is_probed(2).await;
    let repaired_at = Truth::now();
    target.answer_with(200);
    sleep(FAULT).await;
    let killed_at = Truth::now();
    a.process.kill();
    cloud.database.postgres().recover().await;

    let incidents = || b.api.all::<Incident>("incidents?q=kind:server_down");
    let incident = eventually("a is missed", incidents, |it| it.len() == 1).await.remove(0);
    assert_has(&incident.summary, "The server a went down at some time between ");
    let path = format!("availability?by=server&sort=name&to={killed_at}");
    let of_a = b.api.get::<AvailabilityReport>(&path).await.unwrap().items.remove(0);
    assert!(of_a.down_ms == 0 && of_a.unknown_ms >= 6_000, "{of_a:?}");
    let past: Topology = b.api.get(&format!("topology?at={killed_at}")).await.unwrap();
    assert_eq!((past.servers[0].mode, past.uncertainty.len()), (Mode::Normal, 1), "{past:?}");

    b.sees_master("b").await;
    let terms = b.api.terms().await.unwrap();
    assert!(terms[1].ended_at.unwrap() <= lost_at + SLACK, "{terms:?}");
    let story = b.api.failover(terms[0].failover.unwrap()).await.unwrap().story.join(" ");
    assert_has(
        &story,
        "which delayed the verdict. a may have kept running for any part of that time.",
    );
    assert!(!story.contains("kept up"), "{story}");

    let states = || b.api.all::<CheckState>("checks/shop/agents");
    let is_heard = |it: &Vec<CheckState>| it[0].latest.as_ref().is_some_and(|it| it.at > killed_at);
    let state = eventually("it is heard of again", states, is_heard).await.remove(0);
    assert!(state.since.unwrap() >= repaired_at - SLACK, "{state:?} for {repaired_at}");
}

async fn a_firing_that_arrives_after_its_end_is_marked(cloud: Cloud) {
    let (a, target, pager) =
        (cloud.server("a").await, Target::start().await, Receiver::start().await);
    pager.status.send_replace(Some(503));
    let _agent = cloud.agent("web", &a).await;
    put(&a, "rules/pager", json!({"webhook": pager.port.url(), "query": "check:shop"})).await;
    target.answer_with(500);
    a.api.put_check("shop", &http_check(&target)).await.unwrap();
    let incidents = || a.api.all::<Incident>("incidents?q=check:shop");
    let id = eventually("it fails", incidents, |it| it.len() == 1).await[0].id;
    target.answer_with(200);
    eventually("it is over", incidents, |it| it[0].resolved_at.is_some()).await;

    pager.status.send_replace(Some(200));
    let shell = cloud.terminal(&a).await;
    let read = async || Ok::<_, ()>(shell.says(&format!("incident-report {id}")).await);
    let is_delivered = |report: &String| report.matches("delivered after").count() == 2;
    let report = eventually("both are delivered", read, is_delivered).await;
    assert_eq!(report.matches(", when it had already resolved").count(), 1, "{report}");
}

async fn a_silent_agent_has_one_start_in_its_incident_its_outage_and_the_replay(cloud: Cloud) {
    let a = cloud.server("a --agent-grace 1s").await;
    let mut agent = cloud.agent("web", &a).await;
    a.sees_agents_home(1).await;
    agent.freeze().await;
    let incidents = || a.api.all::<Incident>("incidents?q=kind:agent_down");
    let incident = eventually("it is missed", incidents, |it| it.len() == 1).await.remove(0);

    let began_at = availability(&a, "web").await.outages[0].began_at;
    assert_eq!([incident.began_at, a.api.agent("web").await.unwrap().since], [began_at; 2]);
    assert_has(&incident.summary, &began_at.time_of_day());
    let has_server = async |at: Time| {
        let past: Topology = a.api.get(&format!("topology?at={at}")).await.unwrap();
        past.agents[0].server.is_some()
    };
    assert!(has_server(began_at - SLACK).await && !has_server(began_at).await);
    for at in [began_at + SLACK, incident.opened_at] {
        let past: Replay = a.api.get(&format!("replay?at={at}&agent=web")).await.unwrap();
        assert_eq!(past.agent.unwrap().since, began_at);
    }

    agent.resume();
    a.sees_agents_home(1).await;
    let history = cloud.terminal(&a).await.says("history type:move").await;
    assert_has(&history, "web had gone silent on a, and reconnected to a.");
}

async fn planned_time_is_counted_apart(cloud: Cloud) {
    let [a, _b] = cloud.servers(["a", "b"]).await;
    let mut agent = cloud.agent("web --label env=prod", &a).await;
    a.sees_agents_home(1).await;
    let window = json!({"reason": "new disks", "query": "env=prod", "duration_ms": 3_600_000});
    put(&a, "windows/disks", window).await;
    let session =
        async || cloud.database.session().await.count("SELECT COUNT(*) FROM window_runs").await;
    eventually("the window is on record", session, |runs| *runs == 1).await;

    agent.stop().await;
    a.sees_agents(1, "without a server", |agent| agent.server.is_none()).await;
    a.api.set_mode("b", Intent::Maintenance).await.unwrap();
    agent.command.args(["--label", "rack=7"]);
    agent.restart();
    a.sees_agents_on(1, "a").await;
    a.api.delete("windows/disks").await.unwrap();

    let web = availability(&a, "web").await.availability;
    assert!(web.planned_ms > 0 && web.dark_ms == Some(web.planned_ms), "{web:?}");
    assert_eq!((web.down_ms, web.percent), (0, Some(100.0)));
    let servers: AvailabilityReport = a.api.get("availability?by=server&sort=name").await.unwrap();
    let planned = Vec::from_iter(servers.items.iter().map(|it| (it.planned_ms > 0, it.down_ms)));
    assert_eq!(planned, [(false, 0), (true, 0)]);

    let relabelled =
        until_recorded(&a, "kind:labels_changed agent:web").await.remove(0).changes.remove(0);
    assert_eq!((&*relabelled.field, relabelled.after.as_deref()), ("label rack", Some("7")));
}
