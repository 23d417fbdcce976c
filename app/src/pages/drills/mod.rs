//! The drills: failovers on purpose, each with its receipt.

mod receipt;

use leptos::prelude::*;
use roost_model::action::{self, Action};
use roost_model::words::exact_span;
use roost_model::{Drill, DrillState, Page, Problem, Server, Severity};

pub use receipt::drill_page;

use crate::actions::drills::drill_dialog;
use crate::api;
use crate::console::Console;
use crate::tables::Listing;
use crate::url::{self, PageState};
use crate::widgets::{
    BadgeState, Button, Column, Command, Empty, Icon, Look, PageHeader, muted, name, number,
    relative, sorted_page, span_ms, state_badge,
};

impl BadgeState for DrillState {
    fn word(self) -> &'static str {
        self.as_str()
    }

    fn tone(self) -> Severity {
        match self {
            Self::Passed => Severity::Ok,
            Self::Holding | Self::Returning => Severity::Note,
            Self::Interrupted => Severity::Warning,
            Self::Failed => Severity::Critical,
        }
    }
}

#[component]
pub fn DrillsPage() -> impl IntoView {
    let console = Console::current();
    let dialogs = console.dialogs;
    let state = PageState::current();
    let drills = api::query::<Page<Drill>>(move || sorted_page::<Drill>("drills", state));
    let servers = api::query::<Page<Server>>(|| "servers?limit=1000".into());
    let candidates = move || {
        let all = servers.with(|page| page.items.clone()).unwrap_or_default();
        let fit = all.iter().filter(|server| action::drill(server, &all).is_ok());
        let (own, others): (Vec<_>, Vec<_>) = fit.partition(|it| console.own_server(it).is_ok());
        if own.is_empty() {
            others.into_iter().try_for_each(|server| console.own_server(server))?;
        }
        let names: Vec<_> = own.into_iter().map(|server| server.name.clone()).collect();
        let too_few = || {
            Problem::conflict(
                "A drill needs two servers in normal mode: one to fail, and one \
                to take its agents.",
            )
        };
        Ok::<_, Problem>((names.first().ok_or_else(too_few)?.clone(), names))
    };
    let columns = || {
        vec![
            Column::new("When", |it: Drill| relative(it.began_at))
                .sorted_by("began_at")
                .usually_descending(),
            Column::new("Drill", what).sorted_by("server").prose(),
            Column::new("Outcome", |it: Drill| state_badge(it.state, None)).sorted_by("state"),
            Column::new("As predicted", |it: Drill| as_predicted(&it))
                .sorted_by("as_predicted")
                .numeric(),
            Column::new("Worst move", |it: Drill| time(it.worst_move_ms))
                .sorted_by("worst_move_ms")
                .numeric(),
            Column::new("Results lost", |it: Drill| it.results.map(|results| results.lost))
                .sorted_by("results.lost")
                .numeric(),
            Column::new("Begun by", |it: Drill| name(it.by)).sorted_by("by"),
        ]
    };
    view! {
        <PageHeader
            title="Drills"
            about="A drill takes one server out on purpose and brings it back. Its receipt shows \
                how the agents failed over."
        >
            <Button
                look=Look::Primary
                icon=Icon::Play
                needs=Action::Drill
                possible=move || candidates().map(drop)
                on_press=move || _ = candidates().map(|servers| dialogs.open(drill_dialog, servers))
            >
                "Run a drill…"
            </Button>
        </PageHeader>
        <div class="card">
            <Listing label="Drills" query=drills key={|it: &Drill| it.id} columns empty=none_yet paged=true />
        </div>
    }
}

fn what(drill: Drill) -> impl IntoView {
    let words = match drill.out_ms() {
        Some(ms) => format!("{} out for {}", drill.server, span_ms(ms)),
        None => format!("{} is out, to be back after {}", drill.server, exact_span(drill.hold_ms)),
    };
    view! {
        <a class="link" href=url::drill(drill.id)>
            {words}
        </a>
        {drill.interruption.map(|why| view! { <small>{why}</small> })}
    }
}

fn as_predicted(drill: &Drill) -> String {
    format!("{} of {}", number(drill.as_predicted), number(drill.agent_count))
}

fn time(ms: Option<u64>) -> AnyView {
    ms.map_or_else(|| muted("–"), |ms| span_ms(ms).into_any())
}

fn none_yet() -> impl IntoView {
    view! {
        <Empty icon=Icon::Flag title="No drills yet">
            <p>"Find out that a failover works before you need it to. A script can run one too:"</p>
            <Command text="roost drill SERVER".to_owned() />
        </Empty>
    }
}
