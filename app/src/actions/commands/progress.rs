//! A command under way: reading it until it is done, and saying how far it has come.

use std::time::Duration;

use gloo_timers::future::sleep;
use leptos::prelude::*;
use leptos::task::spawn_local_scoped_with_cancellation;
use roost_model::{AgentName, Command, Problem, Severity, words};

use crate::widgets::{Notice, badge, number, time_of_day};
use crate::{api, browser};

const POLL: Duration = Duration::from_millis(300);
/// How many agents are named while they are still awaited, and their list is drawn again and again.
const AWAITED_SHOWN: usize = 100;

/// Keeps `command` current until it is done, and gives a notice of any trouble with that. Any server
/// can answer for it, so this outlasts a failover.
pub fn follow(command: RwSignal<Command>) -> impl IntoView {
    let trouble = RwSignal::new(None::<Problem>);
    let path = format!("commands/{}", command.read_untracked().summary.id);
    let read = move |path: String| async move {
        let mut rest = POLL;
        while !command.read_untracked().summary.done {
            sleep(rest).await;
            let began = browser::uptime();
            let problem = api::get(&path).await.map(|newer| command.set(newer)).err();
            rest = POLL.max(browser::uptime() - began);
            let is_final = problem.as_ref().is_some_and(|problem| problem.status < 500);
            trouble.set(problem);
            if is_final {
                return;
            }
        }
    };
    Effect::new(move || spawn_local_scoped_with_cancellation(read(path.clone())));
    move || trouble.get().map(|problem| notice(Severity::Critical, problem.detail.into_any()))
}

/// How a command stands, in a word. One that asked nobody has shown nothing to be well.
pub fn standing(is_done: bool, answered: usize, asked: usize) -> AnyView {
    match answered {
        _ if !is_done => badge(Severity::Note, "under way"),
        0 if asked == 0 => badge(Severity::Note, "no agent matched"),
        0 => badge(Severity::Critical, "unanswered"),
        some if some < asked => badge(Severity::Warning, "partial"),
        _ => badge(Severity::Ok, "complete"),
    }
}

/// "57 of 60 answered."
pub fn answered(some: usize, asked: usize) -> String {
    match some {
        0 => "Nobody answered.".to_owned(),
        _ => format!("{} of {} answered.", number(some), number(asked.max(some))),
    }
}

/// The same, and while more may come, until when.
pub fn progress(Command { summary, replies, .. }: &Command) -> String {
    let answered = match replies.len() {
        0 if !summary.done => "No answer yet.".to_owned(),
        some => answered(some, summary.asked),
    };
    if summary.done {
        answered
    } else {
        format!("{answered} Waiting until {}.", time_of_day(summary.expires_at))
    }
}

pub fn silent(Command { summary, missing, .. }: &Command) -> Option<AnyView> {
    match summary.done {
        true => absent(Severity::Warning, "did not answer", missing),
        false => absent(Severity::Note, "to come", missing),
    }
}

/// Names the agents of which `verb` is true, if there are any.
pub fn absent(tone: Severity, verb: &str, agents: &[AgentName]) -> Option<AnyView> {
    let heading = format!("{} {verb}: ", words::count(agents.len(), "agent"));
    let most = if tone == Severity::Note { AWAITED_SHOWN } else { agents.len() };
    let mut names: Vec<_> = agents.iter().take(most).map(AgentName::as_str).collect();
    names.extend((agents.len() > most).then_some("…"));
    let text = view! {
        <span class="all-names" tabindex="0">
            {heading}
            <span class="name">{names.join(", ")}</span>
        </span>
    };
    (!agents.is_empty()).then(|| notice(tone, text.into_any()))
}

pub fn notice(tone: Severity, text: AnyView) -> AnyView {
    view! {
        <Notice tone>
            <p>{text}</p>
        </Notice>
    }
    .into_any()
}
