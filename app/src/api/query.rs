//! A read of the API that keeps itself current.

use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc;
use gloo_timers::future::sleep;
use leptos::prelude::*;
use leptos::task::spawn_local_scoped_with_cancellation;
use roost_model::Problem;
use serde::de::DeserializeOwned;

use super::{Age, FirstPaint, decode, get};
use crate::browser;

/// A query rests for as long as its last read took, within these bounds, so that a storm of changes
/// to a large answer leaves the browser time for its user.
const SHORTEST_REST: Duration = Duration::from_millis(40);
const LONGEST_REST: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_secs(2);
/// An answer is out of date once a read has failed, or gone unanswered, for this long.
const OUT_OF_DATE: Duration = Duration::from_secs(3);

/// Context: tells the queries below it when to read again. Without it, each reads once.
#[derive(Clone, Copy, Default)]
pub struct Refresh {
    changed: Trigger,
    reconnected: Trigger,
}

impl Refresh {
    /// Reads again, after any read that is in flight.
    pub fn soon(self) {
        self.changed.notify();
    }

    /// Reads again, and gives up any read that is in flight: its server may never answer.
    pub fn afresh(self) {
        self.reconnected.notify();
    }
}

/// How far a query has come.
#[derive(Clone)]
pub enum State<T> {
    Loading,
    /// Later answers arrive through the signal, so what is drawn from it is never drawn anew.
    Ready(ArcRwSignal<T>),
    Failed(Problem),
}

/// The latest answer to one `GET`.
pub struct Query<T> {
    state: RwSignal<State<T>>,
    path: Memo<String>,
    age: Age,
}

impl<T> Clone for Query<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Query<T> {}

/// Reads `path` now, whenever it changes, and whenever the cloud does.
pub fn query<T>(path: impl Fn() -> String + Send + Sync + 'static) -> Query<T>
where
    T: DeserializeOwned + Clone + PartialEq + Send + Sync + 'static,
{
    query_on(|| (), path)
}

/// A [`query`] of what results change, which the feed does not announce.
pub fn polled<T>(path: impl Fn() -> String + Send + Sync + 'static) -> Query<T>
where
    T: DeserializeOwned + Clone + PartialEq + Send + Sync + 'static,
{
    let due = Trigger::new();
    browser::every(POLL, move || due.notify());
    query_on(move || due.track(), path)
}

/// A [`query`] that also reads again when a signal that `cue` tracks has changed.
pub fn query_on<T>(
    cue: impl Fn() + Copy + 'static,
    path: impl Fn() -> String + Send + Sync + 'static,
) -> Query<T>
where
    T: DeserializeOwned + Clone + PartialEq + Send + Sync + 'static,
{
    let path = Memo::new(move |_| path());
    let query = Query { state: RwSignal::new(State::Loading), path, age: Age::new() };
    if let Some(answer) = FirstPaint::answer(&path.read_untracked()) {
        query.accept(decode(answer));
    }

    let refresh = use_context::<Refresh>().unwrap_or_default();
    Effect::new(move || {
        refresh.reconnected.track();
        let (mut wake, woken) = mpsc::channel(0);
        // A full channel means that a read is due already.
        Effect::new(move || {
            refresh.changed.track();
            cue();
            _ = wake.try_send(());
        });
        spawn_local_scoped_with_cancellation(query.follow(path.get(), woken));
    });
    query
}

impl<T: Clone + Send + Sync + 'static> Query<T> {
    pub fn state(self) -> State<T> {
        self.state.get()
    }

    pub fn path(self) -> Signal<String> {
        self.path.into()
    }

    pub fn age(self) -> Age {
        self.age
    }

    /// Looks at the answer, if there is one.
    pub fn with<U>(self, look: impl FnOnce(&T) -> U) -> Option<U> {
        match self.state() {
            State::Ready(data) => Some(data.with(look)),
            State::Loading | State::Failed(_) => None,
        }
    }
}

impl<T: DeserializeOwned + Clone + PartialEq + Send + Sync + 'static> Query<T> {
    /// One read at a time, so an older answer cannot overtake a newer.
    async fn follow(self, path: String, mut woken: mpsc::Receiver<()>) {
        while woken.next().await.is_some() {
            let mut reading = pin!(self.read(&path));
            let took = match browser::within(OUT_OF_DATE, &mut reading).await {
                Some(took) => took,
                None => {
                    if matches!(*self.state.read_untracked(), State::Ready(_)) {
                        self.age.expire();
                    }
                    reading.await
                }
            };
            self.age.renew();
            sleep(took.clamp(SHORTEST_REST, LONGEST_REST)).await;
        }
    }

    /// Tries until the server answers, and says how long that last read took.
    async fn read(self, path: &str) -> Duration {
        loop {
            let began = browser::uptime();
            let answer = get(path).await;
            let passing = answer.as_ref().is_err_and(is_passing);
            self.accept(answer);
            if !passing {
                return browser::uptime() - began;
            }
            sleep(RETRY).await;
        }
    }

    fn accept(self, answer: Result<T, Problem>) {
        match (self.state.get_untracked(), answer) {
            (State::Ready(data), Ok(new)) if *data.read_untracked() == new => {}
            (State::Ready(data), Ok(new)) => data.set(new),
            (_, Ok(new)) => self.state.set(State::Ready(ArcRwSignal::new(new))),
            // The last known state, grey and dated, beats an error.
            (State::Ready(_), Err(problem)) if is_passing(&problem) => {}
            (State::Failed(known), Err(problem)) if known == problem => {}
            (_, Err(problem)) => self.state.set(State::Failed(problem)),
        }
    }
}

fn is_passing(problem: &Problem) -> bool {
    problem.status >= 500
}
