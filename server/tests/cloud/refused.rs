//! Agents that are refused are listed, and an admin can admit them.

use roost_model::{RefusalReason, RefusedAgent};
use roost_state::rows::{RefusedAgentRow, SecretHash};
use roost_testkit::{Cloud, Server, Target, eventually};
use serde_json::json;

use crate::results::assert_all_stored_once;
use crate::support::*;

test_on! { [sqlite, postgres]:
    an_agent_that_a_restore_lost_is_admitted_and_its_impostor_is_not,
    a_flood_of_refusals_is_capped_and_hides_nobody,
}

test_on! { [sqlite]:
    an_agent_that_lost_its_identity_replaces_itself_when_admitted,
    every_reason_is_listed_and_some_cannot_be_admitted,
}

async fn sees_refused(server: &Server, reasons: &[RefusalReason]) -> Vec<RefusedAgent> {
    let look = async || {
        let mut all: Vec<RefusedAgent> = server.api.all("refused-agents").await?;
        all.sort_by_key(|agent| agent.reason);
        Ok::<_, roost_client::Error>(all)
    };
    eventually("they are listed", look, |all| all.iter().map(|it| &it.reason).eq(reasons)).await
}

async fn an_agent_that_a_restore_lost_is_admitted_and_its_impostor_is_not(cloud: Cloud) {
    let (target, mut a) = (Target::start().await, cloud.server("a").await);
    let mut agent = cloud.agent("late", &a).await;
    a.api.put_check("web", &http_check(&target)).await.unwrap();
    target.is_probed(10).await;
    agent.stop().await;
    a.process.stop().await;
    let before_it_enrolled = "DELETE FROM agents; DELETE FROM fresh_results; DELETE FROM packed_results; DELETE FROM streams";
    cloud.database.session().await.run(before_it_enrolled).await;
    a.restart().await;
    let b = cloud.server("b").await;

    agent.command.env_remove("ROOST_TOKEN");
    agent.restart();
    let line =
        format!("agent --name late --data-dir impostor --server {} --token no", b.port.url());
    let mut impostor = cloud.run(&line);
    impostor.fails_with("token is not known").await;

    let listed = sees_refused(&b, &[RefusalReason::Unknown, RefusalReason::Token]).await;
    assert_eq!((listed[0].address.as_str(), listed[0].server.as_str()), ("127.0.0.1", "a"));
    let both = json!({"ids": [listed[0].id, listed[1].id], "replace": true});
    assert_refused(call(&b.api, "POST agent-admissions", both).await, 409, "the same name");

    let way = format!("--server {} --token {}", b.port.url(), cloud.token("admin").await.expose());
    let id = listed[0].id.to_string();
    assert_has(&cloud.sandbox.run(&format!("refused {way}")).succeeds().await, &id);
    let said = cloud.sandbox.run(&format!("admit {id} {way}")).succeeds().await;
    assert_eq!(said, "Admitted late, from 127.0.0.1.\n");

    b.sees_agents_home(1).await;
    assert_all_stored_once(&b, &target).await;
    impostor.restart();
    impostor.fails_with("token is not known").await;
    let usurper =
        json!({"ids": [sees_refused(&a, &[RefusalReason::Token]).await[0].id], "replace": true});
    assert_refused(call(&a.api, "POST agent-admissions", usurper).await, 409, "is connected");
}

async fn an_agent_that_lost_its_identity_replaces_itself_when_admitted(cloud: Cloud) {
    let a = cloud.server("a --group east").await;
    let mut agent = cloud.agent("web", &a).await;
    a.sees_agents_home(1).await;
    call(&a.api, "POST groups/east/members", json!({"agents": ["web"]})).await.unwrap();
    agent.stop().await;
    cloud.sandbox.write("web/identity.json", "");
    cloud.sandbox.write("web/identity.json.copy", "");
    agent.restart();

    let listed = sees_refused(&a, &[RefusalReason::NameTaken]).await.remove(0);
    assert_eq!(listed.replaces, "web".parse().ok());
    let admit = |replace| {
        call(&a.api, "POST agent-admissions", json!({"ids": [listed.id], "replace": replace}))
    };
    assert_refused(admit(false).await, 409, "with replace");
    admit(true).await.unwrap();

    assert_eq!(a.sees_agents_home(1).await[0].group, "east".parse().ok());
    sees_refused(&a, &[]).await;
}

async fn every_reason_is_listed_and_some_cannot_be_admitted(cloud: Cloud) {
    let a = cloud.server("a").await;
    let (mut removed, _original) = (cloud.agent("old", &a).await, cloud.agent("web", &a).await);
    a.sees_agents_home(2).await;
    a.api.delete("agents/old").await.unwrap();
    removed.fails_with("admin removed old").await;

    let mut identity: serde_json::Value = cloud.sandbox.read("web/identity.json").parse().unwrap();
    cloud.sandbox.write("clone/identity.json", identity.to_string());
    (identity["name"], identity["cloud"]) = (json!("far"), json!(uuid::Uuid::nil()));
    cloud.sandbox.write("far/identity.json", identity.to_string());
    let clone = format!("agent --name web --data-dir clone --server {}", a.port.url());
    let _others = (cloud.run(&clone), cloud.agent("far", &a).await);

    let reasons = [RefusalReason::Removed, RefusalReason::Clone, RefusalReason::OtherCloud];
    for agent in sees_refused(&a, &reasons).await {
        let admission = json!({"ids": [agent.id], "replace": true});
        let answer = call(&a.api, "POST agent-admissions", admission).await;
        assert_refused(answer, 409, "cannot be admitted");
    }
    let unknown = json!({"ids": [uuid::Uuid::nil()]});
    assert_refused(call(&a.api, "POST agent-admissions", unknown).await, 404, "No refused agent");
}

async fn a_flood_of_refusals_is_capped_and_hides_nobody(cloud: Cloud) {
    let store = open_store(&cloud).await;
    let row = |number: u128, address: &str, at| RefusedAgentRow {
        id: uuid::Uuid::from_u128(number),
        name: "web".parse().unwrap(),
        secret_hash: SecretHash::of(&"secret".into()),
        reason: RefusalReason::Unknown,
        detail: String::new(),
        address: address.to_owned(),
        server: "a".parse().unwrap(),
        labels: Default::default(),
        version: String::new(),
        first_at: at,
        last_at: at,
    };
    let (now, day) = (store.now(), std::time::Duration::from_hours(24));
    let early = [row(0, "real", now - day), row(1, "long gone", now - 8 * day)];
    roost_store::refused::note(&store, &early).await.unwrap();
    roost_store::refused::note(&store, &Vec::from_iter((2..1_200).map(|n| row(n, "flood", now))))
        .await
        .unwrap();

    let kept = roost_store::refused::list(&store).await.unwrap();
    assert_eq!((kept.len(), kept.last()), (1_000, Some(&early[0])));
    let rows = cloud.database.session().await.count("SELECT COUNT(*) FROM refused_agents").await;
    assert_eq!(rows.unwrap(), 1_000);
}
