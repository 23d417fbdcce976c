//! Keeps the index of agents up with the state, so that no search pays for a whole failover at once.

use std::sync::Arc;
use std::time::Duration;

use roost_cloud::Cloud;
use roost_state::reports::AgentIndex;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

/// The changes of this long are taken in together.
const REST: Duration = Duration::from_secs(1);

pub type SharedIndex = Arc<Mutex<AgentIndex>>;

/// An index that follows the cloud for as long as that exists.
pub fn following(cloud: &Cloud) -> SharedIndex {
    let (shared, mut states) = (SharedIndex::default(), cloud.journal().subscribe());
    let followed = Arc::clone(&shared);
    tokio::spawn(async move {
        while states.changed().await.is_ok() {
            let mut index = Arc::clone(&followed).lock_owned().await;
            let state = Arc::clone(&states.borrow_and_update());
            let _a_panic_is_logged = spawn_blocking(move || index.keep_up(&state)).await;
            sleep(REST).await;
        }
    });
    shared
}
