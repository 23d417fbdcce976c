//! Which moment the topology shows: the present, or one of the past that the URL names or that is being played.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use roost_model::{AgentName, Replay, Time};

use super::source::Source;
use crate::console::Console;
use crate::url::{self, PageState};
use crate::widgets::chosen_zone;
use crate::{api, browser};

pub const AT: &str = "at";
const FRAME: Duration = Duration::from_millis(200);
/// A slow answer or a hidden tab makes play jump no further than this much of its own time.
const LONGEST_FRAME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Playhead {
    pub is_past: Memo<bool>,
    /// The moment that is wanted, as the API takes it. It is empty for the present.
    pub wanted: Memo<String>,
    /// The moment that is shown, less its topology, which the picture has.
    pub shown: RwSignal<Option<Replay>>,
    /// Why the wanted moment cannot be shown.
    pub problem: RwSignal<Option<String>>,
    pub is_playing: RwSignal<bool>,
    pub speed: RwSignal<u32>,
    /// While it plays or is dragged, this stands in for the URL, which a browser lets change only so often.
    held: RwSignal<Option<Time>>,
    console: Console,
    go: Callback<String>,
}

impl Playhead {
    pub fn start() -> Self {
        let (state, navigate, held) =
            (PageState::current(), use_navigate(), RwSignal::new(None::<Time>));
        let wanted = move || held.get().map_or_else(|| state.text(AT), |at| at.to_string());
        let go = Callback::new(move |at: String| {
            // The back button leaves the past in one step.
            let replace = !at.is_empty() && !state.text(AT).is_empty();
            let options = NavigateOptions { replace, scroll: false, ..Default::default() };
            navigate(&state.href_with(&[(AT, &at)]), options);
        });
        let playhead = Self {
            is_past: Memo::new(move |_| !wanted().is_empty()),
            wanted: Memo::new(move |_| wanted()),
            shown: RwSignal::new(None),
            problem: RwSignal::new(None),
            is_playing: RwSignal::new(false),
            speed: RwSignal::new(1),
            console: Console::current(),
            held,
            go,
        };
        let in_url = Memo::new(move |_| state.text(AT));
        Effect::new(move || {
            // Only tracking a memo would never compute it, and so never see it change.
            _ = in_url.read();
            playhead.let_go();
        });
        let advanced_at = StoredValue::new(Duration::ZERO);
        browser::every(FRAME, move || untrack(|| playhead.advance(advanced_at)));
        playhead
    }

    /// Has `source` show each moment that is wanted. `agent` is the one to describe in full.
    pub fn drive(self, source: Source, agent: Signal<Option<AgentName>>) {
        // In an effect, so that the server does not put every agent's name into the first paint.
        Effect::new(move || {
            self.shown.set(None);
            self.problem.set(None);
            if !self.is_past.get() {
                return;
            }
            let path = move || {
                let agent = agent.get().map(|name| name.to_string()).unwrap_or_default();
                url::with_query("replay", [(AT, &*self.wanted.get()), ("agent", &agent)])
            };
            let moment = untrack(|| api::query::<Replay>(path));
            Effect::new(move || {
                self.problem.set(moment.problem());
                let replay = moment.with(Replay::clone);
                untrack(|| self.show(source, replay));
            });
        });
    }

    fn show(self, source: Source, replay: Option<Replay>) {
        let shown = replay.map(|mut replay| {
            let follows = |last: &Replay| {
                self.is_playing.get() || replay.at == last.at || Some(replay.at) == last.next
            };
            let is_jump = !self.shown.read().as_ref().is_some_and(follows);
            source.show_past(replay.at, std::mem::take(&mut replay.topology), is_jump);
            replay
        });
        self.shown.set(shown);
    }

    fn shown_at(self) -> Option<Time> {
        self.shown.read().as_ref().map(|shown| shown.at)
    }

    /// Where the slider stands, which is ahead of the picture while an answer is on its way.
    pub fn position(self) -> Option<Time> {
        url::exact_time(&self.wanted.get()).or_else(|| self.shown_at())
    }

    /// Shows a moment while the slider is still being dragged.
    pub fn hold(self, at: Time) {
        self.is_playing.set(false);
        self.held.set(Some(at));
    }

    /// Shows a moment, and puts it into the URL.
    pub fn seek(self, at: Time) {
        self.hold(at);
        self.go.run(at.to_string());
    }

    pub fn go_live(self) {
        self.let_go();
        self.go.run(String::new());
    }

    fn let_go(self) {
        self.is_playing.set(false);
        self.held.set(None);
    }

    pub fn play_or_pause(self) {
        match self.position() {
            Some(at) if self.is_playing.get() => self.seek(at),
            Some(at) if self.problem.read().is_none() => {
                self.held.set(Some(at));
                self.is_playing.set(true);
            }
            _ => {}
        }
    }

    /// Each frame waits for the one before, so play is as smooth as the server is quick.
    fn advance(self, advanced_at: StoredValue<Duration>) {
        let now = browser::uptime();
        match self.held.get().filter(|_| self.is_playing.get()) {
            None => advanced_at.set_value(now),
            Some(at) if self.shown_at() == Some(at) => {
                let passed = now - std::mem::replace(&mut *advanced_at.write_value(), now);
                match at + passed.min(LONGEST_FRAME) * self.speed.get() {
                    next if next < self.console.now() => self.held.set(Some(next)),
                    _ => self.go_live(),
                }
            }
            Some(_) => {}
        }
    }

    /// After the last change comes the present.
    pub fn step_on(self) {
        match self.shown.get().map(|shown| shown.next) {
            Some(Some(next)) => self.seek(next),
            Some(None) => self.go_live(),
            None => {}
        }
    }

    pub fn step_back(self) {
        match self.shown.get() {
            Some(shown) => _ = shown.previous.map(|previous| self.seek(previous)),
            None => self.look_up("now", |now| now.previous),
        }
    }

    /// Goes to a time as the reader has typed it.
    pub fn go_to(self, typed: &str) {
        self.look_up(typed, |then| Some(then.at));
    }

    fn look_up(self, typed: &str, choose: fn(&Replay) -> Option<Time>) {
        let path = url::with_query("replay", [(AT, typed), ("zone", &chosen_zone())]);
        spawn_local(async move {
            match api::get::<Replay>(&path).await {
                Ok(replay) => _ = choose(&replay).map(|at| self.go.try_run(at.to_string())),
                Err(problem) => self.console.toasts.show(problem),
            }
        });
    }
}
