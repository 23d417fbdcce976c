//! State as a word with its colour and its age. Colour means state, and nothing else.

use std::time::Duration;

use leptos::prelude::*;
use roost_model::{
    Agent, AgentState, CheckStatus, Failover, Mode, SKEW_WARNING, Server, Severity, Time, words,
};

use super::{Age, Icon};

/// A state that has a word and a colour.
pub trait BadgeState: Copy {
    fn word(self) -> &'static str;
    fn tone(self) -> Severity;
}

impl BadgeState for Mode {
    fn word(self) -> &'static str {
        self.as_str()
    }

    fn tone(self) -> Severity {
        match self {
            Self::Normal => Severity::Ok,
            Self::Maintenance => Severity::Warning,
            Self::Down => Severity::Critical,
        }
    }
}

impl BadgeState for AgentState {
    fn word(self) -> &'static str {
        self.as_str()
    }

    fn tone(self) -> Severity {
        match self {
            Self::Home => Severity::Ok,
            Self::Away => Severity::Warning,
            Self::Searching | Self::Down => Severity::Critical,
        }
    }
}

impl BadgeState for CheckStatus {
    fn word(self) -> &'static str {
        self.as_str()
    }

    fn tone(self) -> Severity {
        match self {
            Self::Ok => Severity::Ok,
            Self::Unknown => Severity::Note,
            Self::Warning => Severity::Warning,
            Self::Critical => Severity::Critical,
        }
    }
}

/// An ephemeral agent that has stopped is down, and nothing is wrong with that.
pub fn agent_tone(agent: &Agent) -> Severity {
    if agent.stopped && agent.ephemeral_ms.is_some() { Severity::Note } else { agent.state.tone() }
}

pub fn badge(tone: Severity, word: impl Into<String>) -> AnyView {
    view! {
        <span class="badge" data-tone=tone.as_str()>
            {word.into()}
        </span>
    }
    .into_any()
}

/// "maintenance, 4 min".
pub fn state_badge(state: impl BadgeState, since: Option<Time>) -> AnyView {
    aged_badge(state.tone(), state.word(), since)
}

pub fn aged_badge(tone: Severity, word: &'static str, since: Option<Time>) -> AnyView {
    view! {
        <span class="badge" data-tone=tone.as_str()>
            <span>
                {word}
                {since.map(|since| view! { <span class="badge-age">", " <Age since /></span> })}
            </span>
        </span>
    }
    .into_any()
}

/// A fact about a thing that is no fault, and so has no colour.
pub fn tag(text: impl Into<String>) -> AnyView {
    view! { <span class="tag">{text.into()}</span> }.into_any()
}

pub fn master_tag() -> AnyView {
    view! { <span class="tag master-tag">{Icon::Crown.view()} "master"</span> }.into_any()
}

/// A server's mode, and whatever else bears on whether it takes agents.
pub fn server_badges(server: &Server) -> AnyView {
    let down_in_maintenance = server.mode == Mode::Down && server.maintenance.is_some();
    view! {
        <span class="cluster">
            {state_badge(server.mode, Some(server.since))}
            {down_in_maintenance.then(|| state_badge(Mode::Maintenance, None))}
            {server.drain.is_some().then(|| badge(Severity::Warning, "draining"))}
            {server.settling.then(|| tag("settling"))} {server.standby.then(|| tag("spare"))}
        </span>
    }
    .into_any()
}

/// Whether a failover was meant to happen, and whether it keeps happening.
pub fn failover_badges(failover: &Failover) -> AnyView {
    let kind = if failover.cause.is_planned() {
        badge(Severity::Note, "planned")
    } else {
        badge(Severity::Warning, "unplanned")
    };
    let flapping = failover.flapping.then(|| badge(Severity::Critical, "flapping"));
    view! { <span class="cluster">{kind} {flapping}</span> }.into_any()
}

/// How far a clock is from the database's, as a warning if that is too far.
pub fn clock_offset(ms: i64) -> AnyView {
    match Duration::from_millis(ms.unsigned_abs()) {
        Duration::ZERO => "in step".into_any(),
        size if size >= SKEW_WARNING => badge(Severity::Warning, words::offset(ms)),
        _ => words::offset(ms).into_any(),
    }
}
