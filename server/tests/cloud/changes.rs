//! The change log, and plans that are made outside the lock, on the real databases.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::join_all;
use rand::SeedableRng;
use rand::rngs::StdRng;
use roost_cloud::Journal;
use roost_model::{ChangePage, Fact};
use roost_state::planning::claim_planning;
use roost_state::rows::Incarnation;
use roost_state::{Draft, State};
use roost_store::{FEWEST_CONNECTIONS, Store};
use roost_testkit::{Cloud, until};
use serde_json::{Value, json};

use self::steps::{SECRET, Step, assert_same};
use crate::support::*;

#[path = "../../../crates/state/tests/decisions/steps.rs"]
#[expect(dead_code, reason = "no server decides here, so no link is recorded")]
mod steps;

test_on! { [sqlite, postgres]:
    a_snapshot_and_its_changes_are_what_the_tables_hold,
    a_stream_of_other_plans_cannot_starve_a_slow_one,
    a_servers_own_enrolments_cannot_starve_its_slow_plan,
    changes_are_served_in_order_to_each_role,
    changes_that_wait_together_each_keep_their_own_outcome,
}
test_on! { [postgres]:
    a_drag_sends_two_messages_and_drags_at_once_share_them,
    the_whole_cloud_is_read_again_outside_the_lock,
}
test_on! { [sqlite]: a_claim_to_plan_holds_up_no_verdict }

async fn journal(cloud: &Cloud) -> Arc<Journal> {
    Arc::new(Journal::load(open_store(cloud).await).await.unwrap())
}

async fn take(journal: &Arc<Journal>, step: Step) -> bool {
    let journal = Arc::clone(journal);
    tokio::spawn(async move { journal.plan("test", |draft| step.run(draft)).await.is_ok() })
        .await
        .unwrap()
}

/// The state that a journal has once it has followed every commit.
async fn followed(journal: &Journal) -> Arc<State> {
    journal.decide("test", |_| Ok(())).await.unwrap();
    journal.state()
}

/// Two servers, the group `east`, and ten agents. Returns a drag of each to that group.
async fn ten_drags(journal: &Arc<Journal>) -> Vec<Step> {
    let agents = Vec::from_iter((0..10).map(|number| format!("web-{number}")));
    let enrol = Step::Enrol(agents.clone());
    for step in [Step::Start("a"), Step::Start("b"), Step::CreateGroup("east"), enrol] {
        assert!(take(journal, step).await);
    }
    Vec::from_iter(agents.into_iter().map(|agent| Step::Drag(agent, "east")))
}

/// Says of each step whether it was taken.
async fn take_at_once(journal: &Journal, actor: &str, steps: &[Step]) -> Vec<bool> {
    let outcomes = join_all(steps.iter().map(|step| journal.plan(actor, |draft| step.run(draft))));
    Vec::from_iter(outcomes.await.iter().map(Result::is_ok))
}

async fn a_drag_sends_two_messages_and_drags_at_once_share_them(cloud: Cloud) {
    let other = journal(&cloud).await;
    let drags = ten_drags(&other).await;
    let (trips, url) = cloud.database.round_trips().await;
    let store = Store::open(&url.parse().unwrap(), FEWEST_CONNECTIONS).await.unwrap();
    let journal = Journal::load(store.clone()).await.unwrap();
    // This opens both connections of the pool. Neither has written anything yet.
    tokio::try_join!(store.changes_since(None), store.changes_since(None)).unwrap();

    assert!(take(&other, Step::Maintain("b")).await);
    trips.take();
    journal.catch_up().await.unwrap();
    assert_eq!(trips.take(), 1, "to follow a commit");

    assert!(take(&other, Step::Return("b")).await);
    assert_eq!(take_at_once(&journal, "test", &drags[..1]).await, [true]);
    assert_eq!(trips.take(), 2, "for a drag, with a commit to catch up on");

    assert_eq!(take_at_once(&journal, "test", &drags[1..]).await, [true; 9]);
    let shared = trips.take();
    assert!(shared < 2 * 9, "nine drags at once took {shared}");
}

async fn the_whole_cloud_is_read_again_outside_the_lock(cloud: Cloud) {
    let (other, reader) = (journal(&cloud).await, journal(&cloud).await);
    ten_drags(&other).await;
    let (lock, _) = other.store().begin(Some(other.state().cloud)).await.unwrap();

    reader.distrust();
    let has_read = async {
        until("it has read the agents", || reader.state().agents.len(), |it| *it == 10).await;
        lock.abandon().await.unwrap();
    };
    let (outcome, ()) = tokio::join!(reader.decide("test", |_| Ok(())), has_read);
    outcome.unwrap();
}

async fn changes_that_wait_together_each_keep_their_own_outcome(cloud: Cloud) {
    let (writer, follower) = (journal(&cloud).await, journal(&cloud).await);
    let mut steps = ten_drags(&writer).await;
    steps.insert(5, Step::Maintain("nonesuch"));

    let taken = take_at_once(&writer, r"o'brien\'; -- $1", &steps).await;

    assert_eq!(taken, Vec::from_iter((0..11).map(|place| place != 5)));
    let tables = journal(&cloud).await.state();
    assert!(tables.agents.values().all(|agent| agent.group_id.is_some()));
    assert_same(&writer.state(), &tables, "the writer");
    assert_same(&*followed(&follower).await, &tables, "a follower");
    let mut session = cloud.database.session().await;
    let events = r"SELECT COUNT(*) FROM events WHERE actor = 'o''brien\''; -- $1'";
    assert_eq!(session.count(events).await.unwrap(), 10);
    let without_diff = "SELECT revision + 1 - (SELECT COUNT(*) FROM diffs) FROM cloud";
    assert_eq!(session.count(without_diff).await.unwrap(), 0);
}

async fn a_snapshot_and_its_changes_are_what_the_tables_hold(cloud: Cloud) {
    let (writers, laggard) =
        ([journal(&cloud).await, journal(&cloud).await], journal(&cloud).await);
    let (mut rng, mut session) = (StdRng::seed_from_u64(1), cloud.database.session().await);
    for round in 0..25 {
        for turn in 0..12 {
            take(&writers[turn % 2], Step::draw(&mut rng)).await;
        }
        if round % 5 == 4 {
            // A server of the released version commits without a row in the log.
            session.run("DELETE FROM commits WHERE revision = (SELECT revision FROM cloud)").await;
        }
        let tables = journal(&cloud).await.state();
        for follower in writers.iter().chain([&laggard]) {
            assert_same(&*followed(follower).await, &tables, &format!("round {round}"));
        }
    }
    assert!(
        session.count("SELECT COUNT(*) FROM commits WHERE changes IS NOT NULL").await.unwrap() > 50
    );
    let leaks = format!(
        "SELECT COUNT(*) FROM commits WHERE facts LIKE '%{SECRET}%' OR changes LIKE '%{SECRET}%'"
    );
    assert_eq!(session.count(leaks.leak()).await.unwrap(), 0);
}

async fn a_stream_of_other_plans_cannot_starve_a_slow_one(cloud: Cloud) {
    let (slow, busy) = (journal(&cloud).await, journal(&cloud).await);
    for step in [
        Step::Start("a"),
        Step::Start("b"),
        Step::CreateGroup("east"),
        Step::Enrol(vec!["web-1".into()]),
    ] {
        assert!(take(&slow, step).await);
    }
    let enrolled = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&enrolled);
    let stream = tokio::spawn(async move {
        loop {
            take(&busy, Step::Enrol(vec![format!("new-{}", counter.load(Ordering::SeqCst))])).await;
            counter.fetch_add(1, Ordering::SeqCst);
        }
    });

    // Changes on the slow one's own server that need no plan must leave its claim alone.
    let bystander = Arc::clone(&slow);
    let others =
        tokio::spawn(async move { while !take(&bystander, Step::Maintain("nonesuch")).await {} });

    // Each run of this decision lasts for many enrolments, as a plan of a large fleet does.
    let drag = |draft: &mut Draft| {
        std::thread::sleep(std::time::Duration::from_millis(300));
        Step::Drag("web-1".to_owned(), "east").run(draft)
    };
    let dragging = Arc::clone(&slow);
    tokio::spawn(async move { dragging.plan("test", drag).await }).await.unwrap().unwrap();
    let state = slow.state();
    assert!(state.agents["web-1"].group_id.is_some() && state.planning.holder.is_none());
    assert!(state.planning.rev > 0, "it was never overtaken");

    let before = enrolled.load(Ordering::SeqCst);
    until("enrolments go on", || enrolled.load(Ordering::SeqCst), |now| *now > before + 2).await;
    stream.abort();
    others.abort();
}

async fn a_servers_own_enrolments_cannot_starve_its_slow_plan(cloud: Cloud) {
    let own = journal(&cloud).await;
    for step in [Step::Start("a"), Step::CreateGroup("east"), Step::Enrol(vec!["web-1".into()])] {
        assert!(take(&own, step).await);
    }
    let enrolling = Arc::clone(&own);
    let stream = tokio::spawn(async move {
        for number in 0..500 {
            take(&enrolling, Step::Enrol(vec![format!("new-{number}")])).await;
        }
    });
    let drag = |draft: &mut Draft| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        Step::Drag("web-1".to_owned(), "east").run(draft)
    };
    tokio::spawn(async move { own.plan("test", drag).await }).await.unwrap().unwrap();
    stream.abort();
}

async fn a_claim_to_plan_holds_up_no_verdict(cloud: Cloud) {
    let [mut a, b] = cloud.servers(["a", "b"]).await;
    let an_hour = std::time::Duration::from_hours(1);
    let claim = |draft: &mut Draft| Ok(claim_planning(draft, Incarnation(1), an_hour));
    assert!(journal(&cloud).await.decide("test", claim).await.unwrap());
    a.process.kill();
    b.sees_master("b").await;
}

async fn changes_are_served_in_order_to_each_role(cloud: Cloud) {
    let server = cloud.server("a").await;
    let viewer = server.api_for(&cloud.token("viewer").await);
    let start = server.api.get::<ChangePage>("changes?limit=1000").await.unwrap().through;
    let _agent = cloud.agent("web", &server).await;
    server.sees_agents_home(1).await;
    call(&server.api, "POST groups", json!({"name": "east"})).await.unwrap();
    call(&server.api, "POST groups/east/members", json!({"agents": ["web"]})).await.unwrap();
    call(&server.api, "POST tokens", json!({"name": "deploy", "role": "operator"})).await.unwrap();
    put(&server, "secrets/key", json!({"value": SECRET})).await;
    let user = json!({"name": "ops", "role": "viewer", "password": "a long password"});
    call(&server.api, "POST users", user).await.unwrap();

    let page: Value = viewer.get(&format!("changes?after={start}")).await.unwrap();
    let items = page["items"].as_array().unwrap();
    let kinds =
        items.iter().map(|it| it["kind"].as_str().unwrap()).filter(|it| *it != "agent_described");
    let expected = [
        "agent_enrolled",
        "agent_list_changed",
        "agent_connected",
        "group_created",
        "agent_regrouped",
        "secret_changed",
    ];
    assert_eq!(Vec::from_iter(kinds), expected);
    let drag = &items[items.len() - 2];
    assert_eq!(
        (&drag["agent"], &drag["group"], &drag["by"]),
        (&json!("web"), &json!("east"), &json!("admin"))
    );
    assert_eq!(drag["group_id"], items[items.len() - 3]["group_id"]);
    assert!(!page.to_string().contains(SECRET) && drag["at"].is_string());

    // One change at a time, an admin gets whole revisions and misses none.
    let (mut all, mut after, mut more) = (Vec::new(), start, true);
    while more {
        let page: ChangePage =
            server.api.get(&format!("changes?after={after}&limit=1")).await.unwrap();
        (after, more) = (page.through, page.more);
        all.extend(page.items);
    }
    assert!(all.is_sorted_by_key(|it| it.revision) && all.len() >= items.len() + 2);
    assert!(
        all.iter()
            .any(|it| matches!(&it.fact, Fact::TokenChanged { token, .. } if *token == "deploy"))
    );
    assert!(
        all.iter().any(|it| matches!(&it.fact, Fact::ObjectChanged { name, .. } if name == "ops"))
    );

    cloud.database.session().await.run("DELETE FROM commits WHERE revision <= 2").await;
    let first = viewer.get::<ChangePage>("changes").await.unwrap().items.remove(0);
    assert_eq!((first.fact, first.revision), (Fact::Gap { first_revision: 1 }, 2));
    assert_refused(viewer.get::<Value>("changes?after=1000000").await, 409, "restored");
}
