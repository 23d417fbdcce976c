//! A read of the API that keeps itself current.

use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc;
use gloo_net::http::Method;
use gloo_timers::future::sleep;
use leptos::prelude::*;
use leptos::task::spawn_local_scoped_with_cancellation;
use roost_model::Problem;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::request::{Body, attempt, encode};
use super::{Age, Answer, FirstPaint, Refresh, decode};
use crate::browser;

/// A query rests for as long as its last read took, within these bounds, so that a storm of changes
/// to a large answer leaves the browser time for its user.
const SHORTEST_REST: Duration = Duration::from_millis(40);
const LONGEST_REST: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_secs(2);
/// An answer is out of date once a read has failed, or gone unanswered, for this long.
const OUT_OF_DATE: Duration = Duration::from_secs(3);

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

/// What the page was first rendered from, for a component that keeps it current by other means.
pub fn first<T: DeserializeOwned>(path: &str) -> Option<T> {
    decode(FirstPaint::answer(path)?).ok()
}

/// Reads `path` now, whenever it changes, and after each change to the cloud that bears on it.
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
    cue: impl Fn() + 'static,
    path: impl Fn() -> String + Send + Sync + 'static,
) -> Query<T>
where
    T: DeserializeOwned + Clone + PartialEq + Send + Sync + 'static,
{
    start(Box::new(cue), Memo::new(move |_| path()), Signal::stored(None))
}

/// A [`query`] whose question is too large for a path, and so is posted. It must change nothing.
pub fn asked<T, Q: Serialize>(
    path: &'static str,
    question: impl Fn() -> Q + Send + Sync + 'static,
) -> Query<T>
where
    T: DeserializeOwned + Clone + PartialEq + Send + Sync + 'static,
{
    let body = Memo::new(move |_| encode(&question()).ok());
    start(Box::new(|| ()), Memo::new(move |_| path.to_owned()), body.into())
}

fn start<T>(cue: Box<dyn Fn()>, path: Memo<String>, body: Signal<Option<Body>>) -> Query<T>
where
    T: DeserializeOwned + Clone + PartialEq + Send + Sync + 'static,
{
    let query = Query { state: RwSignal::new(State::Loading), path, age: Age::start() };
    if let Some(answer) = FirstPaint::answer(&path.read_untracked()) {
        query.accept(decode(answer));
    }
    let take = move |answer| query.accept(decode(answer));
    let has_answer = move || matches!(*query.state.read_untracked(), State::Ready(_));
    keep_current(
        Reader {
            cue: cue.into(),
            take: Rc::new(take),
            has_answer: Rc::new(has_answer),
            age: query.age,
        },
        path,
        body,
    );
    query
}

/// What reading needs of a query. It does not know the answer's type, so that the wasm holds it only once.
#[derive(Clone)]
struct Reader {
    cue: Rc<dyn Fn()>,
    take: Rc<dyn Fn(Answer)>,
    has_answer: Rc<dyn Fn() -> bool>,
    age: Age,
}

fn keep_current(reader: Reader, path: Memo<String>, body: Signal<Option<Body>>) {
    let refresh = use_context::<Refresh>().unwrap_or_default();
    Effect::new(move || {
        if refresh.is_paused() {
            return;
        }
        let (mut wake, woken) = mpsc::channel(0);
        let cue = Rc::clone(&reader.cue);
        // A full channel means that a read is due already.
        Effect::new(move || {
            refresh.track(&path.read_untracked());
            cue();
            _ = wake.try_send(());
        });
        spawn_local_scoped_with_cancellation(reader.clone().follow(path.get(), body.get(), woken));
    });
}

impl<T: Clone + Send + Sync + 'static> Query<T> {
    pub fn state(self) -> State<T> {
        self.state.get()
    }

    /// Why there is no answer, if it was refused.
    pub fn problem(self) -> Option<String> {
        match self.state() {
            State::Failed(problem) => Some(problem.detail),
            State::Loading | State::Ready(_) => None,
        }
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

impl Reader {
    /// One read at a time, so an older answer cannot overtake a newer.
    async fn follow(self, path: String, body: Option<Body>, mut woken: mpsc::Receiver<()>) {
        while woken.next().await.is_some() {
            let mut reading = pin!(self.read(&path, body.as_ref()));
            let took = match browser::within(OUT_OF_DATE, &mut reading).await {
                Some(took) => took,
                None => {
                    if (self.has_answer)() {
                        self.age.expire()
                    } else {
                        self.age.renew()
                    }
                    reading.await
                }
            };
            self.age.renew();
            sleep(took.clamp(SHORTEST_REST, LONGEST_REST)).await;
        }
    }

    /// Tries until the server answers, and says how long that last read took.
    async fn read(&self, path: &str, body: Option<&Body>) -> Duration {
        loop {
            let began = browser::uptime();
            let method = if body.is_some() { Method::POST } else { Method::GET };
            let (answer, pause) = attempt(method, path, body.cloned()).await;
            let passing = answer.as_ref().is_err_and(is_passing);
            (self.take)(answer);
            if !passing {
                return browser::uptime() - began;
            }
            sleep(pause).await;
        }
    }
}

impl<T: Clone + PartialEq + Send + Sync + 'static> Query<T> {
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
