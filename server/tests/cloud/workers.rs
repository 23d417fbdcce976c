//! Each background worker is listed, and one that keeps failing shows wherever health does.

use roost_model::{Severity, Worker, WorkerState};
use roost_testkit::{Cloud, eventually};

use crate::support::*;

test_on! { [sqlite]:
    an_essential_worker_that_keeps_failing_makes_its_server_unready,
    an_unready_server_still_takes_agents_that_have_no_other,
}

async fn an_essential_worker_that_keeps_failing_makes_its_server_unready(cloud: Cloud) {
    let [a, b] = cloud.servers(["a --group east", "b"]).await;
    let workers = a.api.all::<Worker>("workers").await.unwrap();
    assert!(
        workers.len() > 20 && workers.iter().all(|it| it.state == WorkerState::Running),
        "{workers:?}"
    );
    assert!(workers.iter().all(|it| it.summary.ends_with('.')), "{workers:?}");

    let mut session = cloud.database.session().await;
    session.run("CREATE TRIGGER broken BEFORE INSERT ON moves WHEN NEW.to_server = 'a' BEGIN SELECT RAISE(ABORT, 'no moves'); END").await;
    let token = cloud.token("agent --group east").await;
    let _agent = cloud.agent(&format!("web --token {}", token.expose()), &b).await;

    let ready = async || request(&a.port, "GET /readyz").send().await?.text().await;
    let refusal = eventually("a is not ready", ready, |text| text.contains("is not ready")).await;
    assert_has(&refusal, "record-links keeps failing");
    let is_failing = |all: &Vec<Worker>| {
        all.iter().any(|it| it.state == WorkerState::Failing && it.summary.contains("no moves"))
    };
    eventually("b lists it", || b.api.all::<Worker>("workers?server=a"), is_failing).await;
    let overview = eventually(
        "b is not Healthy",
        || b.api.overview(),
        |it| it.roost_severity == Severity::Critical,
    )
    .await;
    assert_has(&overview.headline, "a is not ready");
    let mut doctor = cloud.run("doctor");
    doctor.fails_with("problem").await;
    assert_has(&doctor.output(), "record-links is failing on a");

    session.run("DROP TRIGGER broken").await;
    eventually("a is ready", ready, |text| text.contains("accepts agents")).await;
    a.sees_agents_home(1).await;
}

async fn an_unready_server_still_takes_agents_that_have_no_other(cloud: Cloud) {
    let a = cloud.server("a").await;
    let trigger =
        "CREATE TRIGGER broken BEFORE INSERT ON moves BEGIN SELECT RAISE(ABORT, 'full'); END";
    cloud.database.session().await.run(trigger).await;
    let _first = cloud.agent("web", &a).await;
    let ready = async || request(&a.port, "GET /readyz").send().await?.text().await;
    eventually("a is not ready", ready, |text| text.contains("is not ready")).await;
    cloud.agent("db", &a).await.logs("connected to a").await;
}
