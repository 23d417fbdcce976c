//! A database that stalls, stops or is out of one server's reach.

use std::time::Duration;

use futures::future::join_all;
use roost_model::{Agent, Intent, Mode, MoveCause, Status, TermCause};
use roost_testkit::{Cloud, Server, Terminal, eventually, throughout};

use crate::support::*;

test_on! { [sqlite, postgres]: stalled_writes_condemn_nobody }

test_on! { [own_postgres]:
    an_outage_deposes_nobody_and_leaves_dated_answers,
    a_server_that_alone_is_cut_off_loses_its_agents,
    a_silent_connection_does_not_hold_the_view_up,
    the_cap_on_connections_holds_under_load_and_in_a_stall,
}

async fn until_it_has_lost_the_database(server: &Server) -> Status {
    let is_lost = |status: &Status| status.database_lost_at.is_some();
    eventually("the database is missed", || server.api.status(), is_lost).await
}

/// Demands that once the database is back, all is as it was `before`, and stays so.
async fn assert_unharmed(servers: &[Server], before: &[Agent]) {
    for server in servers {
        let is_back = |status: &Status| status.database_lost_at.is_none();
        eventually("the database is back", || server.api.status(), is_back).await;
    }
    let master = &servers[0];
    let look = || master.api.agents();
    throughout(PAST_A_SHORT_LEASE, "every link has held", look, |now| now == before).await;
    assert_nobody_was_deposed(master).await;
    assert_eq!(probe(master, "/master").await, 200);
}

async fn stalled_writes_condemn_nobody(cloud: Cloud) {
    let servers = cloud.servers(["a --lease 2s", "b --lease 2s", "c --lease 2s"]).await;
    let _agents = cloud.swarm("web", 3, &servers[0]).await;
    let before = servers[0].sees_agents_home(3).await;

    let stall = cloud.database.stall_writes().await;
    until_it_has_lost_the_database(&servers[0]).await;
    assert_eq!(probe(&servers[0], "/master").await, 503, "it cannot renew, so it does not act");
    let verdicts = || servers[1].api.events("kind:server_down");
    throughout(Duration::from_secs(2), "reads work", verdicts, Vec::is_empty).await;
    drop(stall);

    assert_unharmed(&servers, &before).await;
}

async fn an_outage_deposes_nobody_and_leaves_dated_answers(mut cloud: Cloud) {
    let servers = cloud.servers(["a --lease 2s", "b --lease 2s"]).await;
    let [a, b] = &servers;
    let _agents = cloud.swarm("web", 4, a).await;
    let before = a.sees_agents_home(4).await;
    let token = cloud.token("viewer").await;
    let incidents = format!("incidents --server {} --token {}", a.port.url(), token.expose());
    cloud.sandbox.run(&incidents).succeeds().await;

    cloud.database.postgres().crash();

    let status = until_it_has_lost_the_database(a).await;
    let listed = Terminal::awaits(0, cloud.sandbox.run(&incidents)).await;
    assert_has(&listed, "This server has had no database since ");
    let master = incidents.replace("incidents", "master show");
    let shown = Terminal::awaits(0, cloud.sandbox.run(&master)).await;
    assert_has(&shown, "This server has had no database since ");
    assert_has(&shown, "its heartbeat is not known without the database");
    assert!(status.database_lost_at < Some(status.now));
    assert!(a.api.overview().await.unwrap().headline.starts_with("Unknown."));
    assert_eq!([probe(a, "/livez").await, probe(a, "/readyz").await], [200, 503]);
    // Long enough for the agents to lose patience, look around, and find nothing better.
    let known = || a.api.agents();
    let (refused, ()) = tokio::join!(
        b.api.set_mode("b", Intent::Maintenance),
        throughout(Duration::from_secs(17), "it serves what it knew", known, |now| *now == before),
    );
    assert_refused(refused, 503, "cannot use the database");

    cloud.database.postgres().recover().await;
    assert_unharmed(&servers, &before).await;
}

async fn a_server_that_alone_is_cut_off_loses_its_agents(cloud: Cloud) {
    let (network, url) = cloud.database.proxy().await;
    let a = cloud.server(&format!("a --lease 2s --database-url {url}")).await;
    let b = cloud.server("b").await;
    let _agents = cloud.swarm("web", 4, &b).await;
    b.sees_agents_home(4).await;

    network.black_hole();

    b.sees_master("b").await;
    assert_eq!(probe(&a, "/master").await, 503, "it stood down before it was deposed");
    b.sees_agents_on(4, "b").await;
    assert_eq!(moves(&b, MoveCause::Unhealthy).await.len(), 2);

    network.heal();
    b.sees("a", Mode::Normal).await;
    b.sees_agents_home(4).await;
    assert_eq!(term_causes(&b).await, [TermCause::First, TermCause::LeaseExpired]);
}

async fn the_cap_on_connections_holds_under_load_and_in_a_stall(cloud: Cloud) {
    let a = cloud.server("a --max-connections 6").await;
    let mut session = cloud.database.session().await;
    let mut under_load = async || {
        let (answers, count) = tokio::join!(
            join_all((0..20).map(|_| a.api.events("a"))),
            session
                .count("SELECT COUNT(*) FROM pg_stat_activity WHERE application_name ^@ 'roost'"),
        );
        assert!(answers.iter().all(Result::is_ok), "{answers:?}");
        count
    };
    let is_within = |count: &i64| (3..=6).contains(count);

    throughout(Duration::from_secs(1), "the cap holds", &mut under_load, is_within).await;
    // Each heartbeat that is given up on must not leave its backend waiting behind it.
    let _stall = cloud.database.stall_writes().await;
    throughout(Duration::from_secs(9), "the cap holds", &mut under_load, is_within).await;
}

async fn a_silent_connection_does_not_hold_the_view_up(cloud: Cloud) {
    let a = cloud.server("a").await;
    let mut silenced = Vec::new();
    for name in ["first", "second", "third"] {
        silenced.push(cloud.database.silence_a_follower().await);
        cloud.run(&format!("token create --role viewer --name {name}")).succeeds().await;
        let tokens = || a.api.all::<serde_json::Value>("tokens");
        eventually("a shows it", tokens, |all| all.iter().any(|it| it["name"] == name)).await;
    }
    let log = a.process.log();
    assert!(!log.contains("follow the database"), "it waited a deadline out:\n{log}");
}
