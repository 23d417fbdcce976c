//! A property: whatever a limited operator sends to any route, nothing outside their groups changes.

use std::collections::BTreeSet;

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde_json::Value;

use super::requests::Requests;
use super::teams::Teams;

/// How often each route is tried that they could change something through. Every other is tried once.
const DRAWS: usize = 20;

/// `ROOST_TEST_SEED` draws other requests, or those of a failure again.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_request_changes_anything_outside_the_groups() {
    let seed = std::env::var("ROOST_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let teams = Teams::start().await;
    let document: Value = teams.a.api.get("openapi.json").await.unwrap();
    let mut requests =
        Requests { teams: &teams, document: &document, rng: StdRng::seed_from_u64(seed) };

    let mut turns = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let may_write = method != "get"
                && (operation["x-role"] == "viewer" || operation["x-role"] == "operator");
            let turn = (method.to_uppercase(), path.trim_start_matches("/api/v1"), operation);
            turns.extend(std::iter::repeat_n(turn, if may_write { DRAWS } else { 1 }));
        }
    }
    turns.shuffle(&mut requests.rng);

    let (before, mut made, mut refused) = (teams.outside(), BTreeSet::new(), BTreeSet::new());
    for (method, path, operation) in turns {
        let (url, body) = (requests.url(path, operation), requests.body(path, operation));
        let send = async |url: &str| {
            let request = teams.a.anonymous(&method, url).bearer_auth(teams.token.expose());
            request.body(body.clone()).send().await.unwrap().status().as_u16()
        };
        let mut parameters = operation["parameters"].as_array().into_iter().flatten();
        let previewed = match parameters.any(|it| it["name"] == "dry_run") {
            true => Some(send(&format!("{url}dry_run=true")).await),
            false => None,
        };
        let status = send(&url).await;

        let said = format!("with the seed {seed}, {method} {url} {body} gave {status}");
        let differences = Vec::from_iter(teams.outside().symmetric_difference(&before).cloned());
        assert!(differences.is_empty(), "{said}, and changed {differences:#?}");
        assert!(status < 500, "{said}");
        let is_misleading = matches!((previewed, status), (Some(403), ..300) | (Some(..300), 403));
        assert!(!is_misleading, "{said}, and its preview {previewed:?}");
        match status {
            ..300 if method != "GET" => made.insert(format!("{method} {path}")),
            403 if operation["x-role"] != "admin" => refused.insert(format!("{method} {path}")),
            _ => false,
        };
    }
    // Requests that were all malformed, or all refused, would prove nothing.
    let both = Vec::from_iter(made.intersection(&refused));
    assert!(both.len() >= 6, "with the seed {seed}, only {both:?} were both made and refused");
}
