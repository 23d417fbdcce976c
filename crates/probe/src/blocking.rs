//! System calls that can block for long and cannot be cancelled, such as the lookup of a name.
//!
//! Each gets a thread of its own, because in the runtime's small pool a few slow ones would hold up
//! all other work. Whoever asks what is already being asked shares that call, so one that hangs costs
//! one thread however often its check runs.

use std::collections::BTreeMap;
use std::thread;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

/// The calls of one function that are under way, by their argument.
pub struct Calls<A, T> {
    function: fn(&A) -> Result<T, String>,
    under_way: Mutex<BTreeMap<A, Call<T>>>,
}

#[derive(Clone)]
pub struct Call<T> {
    pub began: Instant,
    outcome: watch::Receiver<Option<Result<T, String>>>,
}

impl<A: Ord + Clone + Send, T: Clone + Send + Sync> Calls<A, T> {
    pub const fn of(function: fn(&A) -> Result<T, String>) -> Self {
        Self { function, under_way: Mutex::new(BTreeMap::new()) }
    }

    pub fn start_or_join(&'static self, argument: A) -> Call<T> {
        let mut under_way = self.under_way.lock();
        if let Some(call) = under_way.get(&argument) {
            return call.clone();
        }
        let (done, outcome) = watch::channel(None);
        let call = Call { began: Instant::now(), outcome };
        let (key, failed) = (argument.clone(), done.clone());
        let started = thread::Builder::new().spawn(move || {
            let outcome = (self.function)(&argument);
            self.under_way.lock().remove(&argument);
            done.send_replace(Some(outcome));
        });
        match started {
            Ok(_) => _ = under_way.insert(key, call.clone()),
            Err(error) => _ = failed.send(Some(Err(format!("cannot start a thread: {error}")))),
        }
        call
    }
}

impl<T: Clone> Call<T> {
    pub async fn outcome(mut self) -> Result<T, String> {
        let outcome = self.outcome.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        outcome.unwrap_or_else(|| Err("the call was cut short".to_owned()))
    }
}
