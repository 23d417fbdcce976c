//! The cloud's settings, which hold for every server.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::words::exact_span;
use roost_model::{CloudSettings, Ranked, Setting, millis};

use crate::actions::settings::{
    DEAD_MAN_MEANING, dead_man_dialog, duration_dialog, meaning, stop_pinging_dialog,
};
use crate::api;
use crate::console::Console;
use crate::widgets::{Button, Card, Column, Loaded, Table, muted, name, sentence_case};

/// One row: a length of time, or without one the dead-man service.
#[derive(Clone, PartialEq)]
struct Row {
    duration: Option<(Setting, u64)>,
    dead_man_host: Option<String>,
}

impl Row {
    fn title(&self) -> String {
        self.duration.map_or("Dead-man service".into(), |(it, _)| sentence_case(&it.words()))
    }
}

#[component]
pub fn Settings() -> impl IntoView {
    let settings = api::query::<CloudSettings>(|| "settings".into());
    let table = |settings: Signal<CloudSettings>| {
        let columns = vec![
            Column::new("Setting", |it: Row| it.title()).ranked(|it| it.title().rank()),
            Column::new("Value", |it: Row| match it.duration {
                Some((_, ms)) => exact_span(ms).into_any(),
                None => it.dead_man_host.map_or_else(|| muted("none"), name),
            })
            .ranked(|it| it.duration.map(|(_, ms)| ms).rank()),
            Column::new("Meaning", |it: Row| {
                it.duration.map_or(DEAD_MAN_MEANING, |(it, _)| meaning(it))
            })
            .prose(),
            Column::stable("Actions", actions).actions(),
        ];
        view! { <Table label="Settings" rows=move || rows(&settings.read()) key=Row::title columns /> }
    };
    let aside = || {
        view! {
            <span class="cluster">
                {muted("the same for every server")}
                <a href="/api/v1/settings" download="roost-settings.json">"Export"</a>
            </span>
        }
    };
    view! {
        <Card title="Settings" aside>
            <Loaded query=settings children=table />
        </Card>
    }
}

fn rows(settings: &CloudSettings) -> Vec<Row> {
    let duration = |it: &Setting| Row {
        duration: Some((*it, millis(settings.get(*it)))),
        dead_man_host: None,
    };
    let dead_man = Row { duration: None, dead_man_host: settings.dead_man_host.clone() };
    Setting::ALL.iter().map(duration).chain([dead_man]).collect()
}

fn actions(row: Signal<Row>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let change = move || match row.get() {
        Row { duration: Some(present), .. } => dialogs.open(duration_dialog, present),
        Row { dead_man_host, .. } => dialogs.open(dead_man_dialog, dead_man_host),
    };
    let stop = move |host: String| {
        view! {
            <Button needs=Action::ChangeSettings on_press=move || dialogs.open(stop_pinging_dialog, host.clone())>
                "Stop…"
            </Button>
        }
    };
    let title = format!(" {}", row.read_untracked().title().to_lowercase());
    view! {
        <span class="cluster">
            {move || row.get().dead_man_host.map(stop)}
            <Button needs=Action::ChangeSettings on_press=change>
                "Change"
                <span class="unseen">{title}</span>
                "…"
            </Button>
        </span>
    }
}
