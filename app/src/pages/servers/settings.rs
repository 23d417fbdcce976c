//! The cloud's settings, which hold for every server.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::words::exact_span;
use roost_model::{CloudSettings, Rank, Ranked, Setting, millis};

use crate::actions::settings::{
    CONSOLE_URL_MEANING, DEAD_MAN_MEANING, console_url_dialog, dead_man_dialog, duration_dialog,
    meaning, stop_pinging_dialog,
};
use crate::api;
use crate::console::Console;
use crate::widgets::{Button, Card, Column, Loaded, Table, muted, name, sentence_case};

#[derive(Clone, PartialEq)]
enum Row {
    Duration(Setting, u64),
    /// With its host.
    DeadMan(Option<String>),
    ConsoleUrl(Option<String>),
}

impl Row {
    fn title(&self) -> String {
        match self {
            Self::Duration(setting, _) => sentence_case(&setting.words()),
            Self::DeadMan(_) => "Dead-man service".into(),
            Self::ConsoleUrl(_) => "Console URL".into(),
        }
    }
}

#[component]
pub fn Settings() -> impl IntoView {
    let settings = api::query::<CloudSettings>(|| "settings".into());
    let table = |settings: Signal<CloudSettings>| {
        let columns = vec![
            Column::new("Setting", |it: Row| it.title()).ranked(|it| it.title().rank()),
            Column::new("Value", |it: Row| match it {
                Row::Duration(_, ms) => exact_span(ms).into_any(),
                Row::DeadMan(text) | Row::ConsoleUrl(text) => {
                    text.map_or_else(|| muted("none"), name)
                }
            })
            .ranked(|it| if let Row::Duration(_, ms) = it { ms.rank() } else { Rank::Absent }),
            Column::new("Meaning", |it: Row| match it {
                Row::Duration(setting, _) => meaning(setting),
                Row::DeadMan(_) => DEAD_MAN_MEANING,
                Row::ConsoleUrl(_) => CONSOLE_URL_MEANING,
            })
            .prose(),
            Column::stable("Actions", actions).actions(),
        ];
        view! { <Table label="Settings" rows=move || rows(&settings.read()) key=Row::title columns /> }
    };
    let aside = || {
        view! {
            <span class="cluster">
                {muted("All servers share these.")}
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
    let duration = |it: &Setting| Row::Duration(*it, millis(settings.get(*it)));
    let others = [
        Row::DeadMan(settings.dead_man_host.clone()),
        Row::ConsoleUrl(settings.console_url.clone()),
    ];
    Setting::ALL.iter().map(duration).chain(others).collect()
}

fn actions(row: Signal<Row>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let change = move || match row.get() {
        Row::Duration(setting, ms) => dialogs.open(duration_dialog, (setting, ms)),
        Row::DeadMan(host) => dialogs.open(dead_man_dialog, host),
        Row::ConsoleUrl(url) => dialogs.open(console_url_dialog, url.unwrap_or_default()),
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
            {move || if let Row::DeadMan(host) = row.get() { host.map(stop) } else { None }}
            <Button needs=Action::ChangeSettings on_press=change>
                <span>"Change" <span class="unseen">{title}</span> "…"</span>
            </Button>
        </span>
    }
}
