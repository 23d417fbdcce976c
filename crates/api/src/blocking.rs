//! Keeps long work off the threads that carry heartbeats and links.

use roost_model::Problem;
use tokio::task::spawn_blocking;

pub async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    spawn_blocking(work).await.map_err(Problem::unavailable)?
}
