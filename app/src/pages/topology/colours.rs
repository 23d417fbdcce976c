//! What the marks are coloured by, and the key that says so. The URL holds the choice.
//!
//! Marks are coloured by connection, by their worst check, by version or by a label. The seven most common values get
//! a colour each. Colours other than the connection's are read every 5 s, and those of checks are not kept for
//! replay.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use leptos::prelude::*;
use roost_model::{AgentSets, AgentState, CheckStatus, LabelCount, Page};
use roost_picture::{Palette, Rgb};
use web_sys::Element;

use super::source::Source;
use crate::url::{self, PageState};
use crate::widgets::{BadgeState, Keyed, Menu, number};
use crate::{api, browser};

const PARAMETER: &str = "colour";
const BY_CHECK: &str = "check";
/// The tones of the most common values. The rest share the neutral one.
const SERIES: [&str; 7] =
    ["series-1", "series-2", "series-3", "series-4", "series-5", "series-6", "series-7"];
const NEUTRAL: &str = "note";

/// One set of agents that share a value.
#[derive(Clone, PartialEq)]
struct Entry {
    words: String,
    tone: &'static str,
    count: usize,
}

#[derive(Clone, Copy)]
pub struct Colours {
    source: Source,
    /// The API's word for it, which is empty for an agent's connection.
    by: Memo<String>,
    /// One for each of the picture's sets.
    entries: RwSignal<Vec<Entry>>,
    problem: RwSignal<Option<String>>,
}

impl Colours {
    pub fn start(source: Source) -> Self {
        let state = PageState::current();
        let by = Memo::new(move |_| state.text(PARAMETER));
        let colours =
            Self { source, by, entries: RwSignal::default(), problem: RwSignal::default() };
        // In an effect, so that the server does not put every agent's name into the first paint.
        Effect::new(move || {
            colours.show(&AgentSets::default());
            colours.problem.set(None);
            let word = by.get();
            let path = move || {
                url::with_query("topology/sets", [("at", &*source.moment()), ("by", &word)])
            };
            if !by.read().is_empty() {
                let sets = untrack(|| api::query::<AgentSets>(path));
                Effect::new(move || {
                    source.grown.track();
                    colours.problem.set(sets.problem());
                    sets.with(|sets| colours.show(sets))
                        .unwrap_or_else(|| colours.show(&AgentSets::default()));
                });
            }
        });
        colours
    }

    fn show(self, AgentSets { sets }: &AgentSets) {
        let is_by_check = *self.by.read_untracked() == BY_CHECK;
        let mut series = SERIES.iter();
        // The largest sets get a tone. Tones go in order of value, so that they seldom change.
        let mut largest = BTreeSet::new();
        for set in sets.iter().filter(|set| set.value.is_some()) {
            largest.insert((Reverse(set.agents.len()), &set.value));
            if largest.len() > SERIES.len() {
                largest.pop_last();
            }
        }
        let entries = sets.iter().map(|set| {
            let tone = match &set.value {
                Some(status) if is_by_check => {
                    status.parse().ok().map(|it: CheckStatus| it.tone().as_str())
                }
                Some(_) if largest.contains(&(Reverse(set.agents.len()), &set.value)) => {
                    series.next().copied()
                }
                _ => None,
            };
            let absent = if is_by_check { "no check" } else { "without it" };
            let words = set.value.clone().unwrap_or_else(|| absent.into());
            Entry { words, tone: tone.unwrap_or(NEUTRAL), count: set.agents.len() }
        });
        self.entries.set(entries.collect());
        self.source.picture.write().set_colours(sets);
    }

    /// "Worst check", unless the marks are coloured by connection.
    pub fn title(self) -> Option<String> {
        let by = self.by.read();
        (!by.is_empty()).then(|| title(&by))
    }

    pub fn words_for(self, set: Option<usize>) -> Option<String> {
        Some(self.entries.read().get(set?)?.words.clone())
    }

    /// The colours that the styles give the samples in `stage` now, which follow the theme and turn grey with the page.
    pub fn palette(self, stage: &Element) -> Palette {
        let samples = browser::find_all(stage, ".samples > *");
        let samples =
            Vec::from_iter(samples.iter().map(|it| (it.get_attribute("data-tone"), colour_of(it))));
        let rgb = |tone: &str| {
            samples
                .iter()
                .find(|(it, _)| it.as_deref() == Some(tone))
                .and_then(|(_, rgb)| *rgb)
                .unwrap_or_default()
        };
        let by = self.by.read_untracked();
        Palette {
            states: std::array::from_fn(|state| rgb(AgentState::ALL[state].tone().as_str())),
            sets: (!by.is_empty())
                .then(|| self.entries.read_untracked().iter().map(|it| rgb(it.tone)).collect()),
            sets_need_a_server: *by == BY_CHECK,
            neutral: rgb(NEUTRAL),
            accent: rgb("accent"),
        }
    }

    /// What each colour stands for, and how many agents have it.
    pub fn key(self) -> AnyView {
        let states = Memo::new(move |_| {
            let picture = self.source.picture.read();
            Vec::from_iter(AgentState::ALL.iter().map(|state| picture.count(*state)))
        });
        let item = |shape: Option<&'static str>, Entry { words, tone, count }| {
            view! {
                <li>
                    <span class="swatch" data-state=shape data-tone=tone />
                    {format!("{} {words}", number(count))}
                </li>
            }
        };
        let items = move || {
            if self.by.read().is_empty() {
                let state = |(state, count): (&AgentState, usize)| {
                    item(
                        Some(state.word()),
                        Entry { words: state.word().into(), tone: state.tone().as_str(), count },
                    )
                };
                return Vec::from_iter(AgentState::ALL.iter().zip(states.get()).map(state));
            }
            let (mut entries, mut plain): (Vec<_>, Vec<_>) =
                self.entries.get().into_iter().partition(|it| it.tone != NEUTRAL);
            if plain.len() > 2 {
                let count = plain.iter().map(|it| it.count).sum();
                plain = vec![Entry { words: "others".into(), tone: NEUTRAL, count }];
            }
            entries.append(&mut plain);
            entries.into_iter().map(|entry| item(None, entry)).collect()
        };
        let problem = move || {
            match self.source.is_unreadable.get() {
            true => Some("The console cannot read the topology. If the server has been upgraded, reload this page.".to_owned()),
            false => self.problem.get(),
        }
        };
        view! {
            <ul class="key" aria-label="Key" hidden=move || !self.source.is_loaded()>
                {items}
            </ul>
            {move || problem().map(|it| view! { <p class="fault" role="alert">{it}</p> })}
        }
        .into_any()
    }
}

fn title(by: &str) -> String {
    match (by, by.strip_prefix("label:")) {
        (_, Some(key)) => format!("Label {key}"),
        (BY_CHECK, _) => "Worst check".into(),
        ("version", _) => "Version".into(),
        _ => "Connection".into(),
    }
}

/// Unseen elements, one for each tone, from which the canvas takes its colours.
pub fn samples() -> impl IntoView {
    let tones = ["ok", "warning", "critical", "accent", NEUTRAL].into_iter().chain(SERIES);
    view! {
        <div class="samples" aria-hidden="true">
            {tones.map(|tone| view! { <span data-tone=tone /> }).collect_view()}
        </div>
    }
}

/// A browser states a computed colour as `rgb(28, 159, 98)`.
fn colour_of(element: &Element) -> Option<Rgb> {
    let colour = browser::computed_style(element, "color")?;
    let mut parts = colour.split(['(', ',', ')']).skip(1).map(|part| part.trim().parse().ok());
    Some([parts.next()??, parts.next()??, parts.next()??])
}

#[component]
pub fn ColourMenu() -> impl IntoView {
    let state = PageState::current();
    let labels = api::query::<Page<LabelCount>>(|| "labels?limit=1000".into());
    let choices = move || {
        let mut choices = Vec::from(["", BY_CHECK, "version"].map(String::from));
        labels.with(|page| choices.extend(page.items.iter().map(|it| format!("label:{}", it.key))));
        choices.dedup();
        choices
    };
    let choice = move |by: Signal<String>| {
        view! {
            <a
                href=move || state.href_with(&[(PARAMETER, &by.read())])
                aria-current=move || (state.text(PARAMETER) == *by.read()).then_some("true")
                data-noscroll=true
            >
                {title(&by.read_untracked())}
            </a>
        }
    };
    view! {
        <Menu label="Colour by">
            <Keyed items=choices key=String::clone children=choice />
        </Menu>
    }
}
