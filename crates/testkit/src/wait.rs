//! Waits on conditions, and says what was last seen when one does not come about.

use std::convert::Infallible;
use std::fmt::Debug;
use std::time::Duration;

use roost_model::words::excerpt;
use tokio::time::{Instant, sleep, timeout_at};

/// Far longer than anything takes: it is there to end a failing test, not to time a passing one.
const DEADLINE: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);

/// Looks again and again until it sees what is `wanted`, and returns that. Errors are only "not yet".
pub async fn eventually<T: Debug, E: Debug>(
    what: &str,
    mut look: impl AsyncFnMut() -> Result<T, E>,
    wanted: impl Fn(&T) -> bool,
) -> T {
    let deadline = Instant::now() + DEADLINE;
    let mut last = None;
    while Instant::now() < deadline {
        let asked = Instant::now();
        match timeout_at(deadline, look()).await {
            Ok(Ok(seen)) if wanted(&seen) => return seen,
            Ok(seen) => last = Some(seen),
            Err(_) => break,
        }
        // A costly look gets a longer pause, so that waiting does not starve what it waits for.
        sleep(asked.elapsed().clamp(SHORTEST_PAUSE, Duration::from_secs(1))).await;
    }
    panic!("waited {DEADLINE:?} in vain until {what}; last saw {}", show(&last));
}

/// [`eventually`], for a look that can neither wait nor fail.
pub async fn until<T: Debug>(
    what: &str,
    mut look: impl FnMut() -> T,
    wanted: impl Fn(&T) -> bool,
) -> T {
    eventually(what, async || Ok::<_, Infallible>(look()), wanted).await
}

/// Demands that every look over a `span` of time, and one after it, sees what is `wanted`.
pub async fn throughout<T: Debug, E: Debug>(
    span: Duration,
    what: &str,
    mut look: impl AsyncFnMut() -> Result<T, E>,
    wanted: impl Fn(&T) -> bool,
) {
    let end = Instant::now() + span;
    loop {
        let is_last = Instant::now() >= end;
        let seen = look().await;
        assert!(seen.as_ref().is_ok_and(&wanted), "it is not so that {what}: {}", show(&seen));
        if is_last {
            return;
        }
        sleep(Duration::from_millis(100)).await;
    }
}

fn show(seen: &dyn Debug) -> String {
    excerpt(&format!("{seen:?}"), 6_000)
}
