//! One agent's 100,000 results as CSV, and whether each still has all its fields once it is packed.

use std::time::Instant;

use crate::fleet::new_cloud;
use crate::sender::{CHECK, Sender};
use crate::table::Goal::{AtMost, None};
use crate::table::Table;
use crate::{Options, storage};

const RESULTS: u64 = 100_000;
/// The most that a server takes at once. Only the reading is timed.
const DELIVERY: u64 = 400;

pub async fn measure(options: &Options) {
    let (table, cloud) = (Table { scenario: "export", agents: 1 }, new_cloud(options).await);
    let (server, token) = (cloud.server("a").await, cloud.token("viewer").await);
    let mut sender = Sender::attach(&cloud, &server, 1).await.remove(0);
    while sender.stored < RESULTS {
        sender.deliver(DELIVERY.min(RESULTS - sender.stored)).await;
    }
    storage::all_are_packed(&cloud.database).await;

    let url = format!("{}/api/v1/agents/{}/results?format=csv", server.port.url(), sender.name);
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let (request, began) = (client.get(url).bearer_auth(token.expose()), Instant::now());
    let mut response = request.send().await.unwrap().error_for_status().unwrap();
    let mut file = response.chunk().await.unwrap().unwrap().to_vec();
    let first_byte = began.elapsed().as_secs_f64();
    while let Some(chunk) = response.chunk().await.unwrap() {
        file.extend_from_slice(&chunk);
    }
    let end = began.elapsed().as_secs_f64();
    assert_eq!(csv::Reader::from_reader(file.as_slice()).records().count() as u64, RESULTS);
    table.figure("CSV of 100,000 results, to its first byte", None, first_byte, "s");
    table.figure("to its end", AtMost(2.0), end, "s");

    let returned = server.api.results(&sender.name, CHECK).await.unwrap();
    let sent = (1..=RESULTS).rev().map(|seq| sender.result(seq));
    let whole = sent.zip(returned).filter(|(sent, returned)| sent == returned).count() as u64;
    let changed = (RESULTS - whole) as f64;
    table.figure(
        "results that do not come back as they were sent",
        AtMost(0.0),
        changed,
        "results",
    );
}
