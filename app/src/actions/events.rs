//! Purging the record.

use std::time::Duration;

use leptos::prelude::*;
use roost_model::Outcome;
use roost_model::action::Action;

use crate::console::Console;
use crate::widgets::{Button, Choice, Fields, FormDialog, Look};
use crate::{api, url};

#[component]
pub fn PurgeButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button needs=Action::PurgeEvents on_press=move || dialogs.open(purge_dialog, ())>
            "Purge…"
        </Button>
    }
}

pub(super) fn purge_dialog((): ()) -> impl IntoView {
    let console = Console::current();
    let options = [
        ("30", "Older than 30 days"),
        ("7", "Older than a week"),
        ("1", "Older than a day"),
        ("", "All events"),
    ];
    let on_submit = async move |fields: Fields| {
        let days: Option<u64> = fields.optional("days")?;
        let before = days.map(|days| (console.now() - Duration::from_hours(24 * days)).to_string());
        let path = url::with_query("events", [("before", &*before.unwrap_or_default())]);
        Ok(api::delete::<Outcome>(&path).await?.summary)
    };
    view! {
        <FormDialog title="Purge partition events?" submit="Purge" look=Look::Danger on_submit>
            <p>
                "This permanently deletes events by age, including those that your search hides. \
                 No failover list changes, and the purge itself is recorded."
            </p>
            <p>"The audit trail, which records what users and tokens did, is kept until its own \
                retention ends."</p>
            <Choice
                label="Which events"
                name="days"
                options={options.map(|(days, words)| (days.into(), words.into())).into()}
            />
        </FormDialog>
    }
}
