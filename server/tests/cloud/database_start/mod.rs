//! Whatever state its database is in, a server starts as far as it can, or refuses and says why.

mod encoding;
mod file;
mod full_disk;
mod waiting;

use roost_testkit::{Cloud, Port, Process};

/// Starts a server, and does not wait for it to answer.
fn launch(cloud: &Cloud, name: &str) -> (Process, Port) {
    let port = Port::reserve();
    (cloud.run(&format!("server --name {name} --port {port}")), port)
}

async fn assert_start_refused(cloud: &Cloud, cause: &str) {
    launch(cloud, "refused").0.fails_with(cause).await;
}

/// Turns the cloud to another database of its PostgreSQL cluster.
fn use_database(cloud: &mut Cloud, name: &str) {
    let (cluster, _) = cloud.database.url.rsplit_once('/').unwrap();
    cloud.database.url = format!("{cluster}/{name}");
}
