//! Editing the cloud's settings, one at a time.

use leptos::prelude::*;
use roost_model::words::exact_span;
use roost_model::{CloudSettings, Problem, Secret, Setting, SettingsPatch, Severity};

use super::fields::follow;
use super::windows::schedule::{UNITS, in_units};
use crate::api;
use crate::widgets::{Choice, Field, Fields, FormDialog, Notice};

pub const fn meaning(setting: Setting) -> &'static str {
    match setting {
        Setting::ResultRetention => "How long results and commands are kept.",
        Setting::Retention => {
            "How long history is kept: replay, events, moves, failovers, resolved alerts and the delivery log."
        }
        Setting::AuditRetention => {
            "The minimum time for which the audit trail is kept. You can raise it here, but only \
             a server's flag can lower it."
        }
        Setting::AgentGrace => {
            "How long an agent may be without a server before it counts as down."
        }
        Setting::UnknownGrace => "How long a check may be unknown before an alert opens.",
        Setting::MaintenanceLength => {
            "How long maintenance is expected to last, if no end is given."
        }
        Setting::OutageNotice => {
            "How long the database may be unreachable before the last master sends a \
             notification."
        }
        Setting::DeadManInterval => "How often the dead-man service is pinged.",
    }
}

pub const DEAD_MAN_MEANING: &str =
    "An outside service that the master pings while Roost stores results and can notify.";

pub fn duration_dialog((setting, present_ms): (Setting, u64)) -> impl IntoView {
    let (amount, (unit, _)) = in_units(present_ms);
    let (typed_amount, typed_unit) = (RwSignal::new(amount), RwSignal::new(unit));
    let on_submit = async move |fields: Fields| {
        let not_a_number = |_| Problem::of_field("amount", "must be a whole number from 1");
        let amount: std::num::NonZeroU32 = fields.required("amount").map_err(not_a_number)?;
        let ms = u64::from(amount.get()) * fields.required::<u64>("unit")?;
        let patch = SettingsPatch::new(|it| (it == setting).then_some(ms), None);
        let saved = api::patch::<CloudSettings>("settings", &patch).await;
        saved.map_err(|problem| Problem { errors: Vec::new(), ..problem })?;
        Ok(format!("The {} is now {}.", setting.words(), exact_span(ms)))
    };
    let loss = move || {
        let ms = typed_amount.get().saturating_mul(typed_unit.get());
        let deletes = matches!(setting, Setting::ResultRetention | Setting::Retention);
        (deletes && (1..present_ms).contains(&ms)).then(|| {
            let (new, old) = (exact_span(ms), exact_span(present_ms));
            view! {
                <Notice tone=Severity::Warning>
                    <p>{format!("Records that are between {new} and {old} old will be deleted \
                        permanently within a minute.")}</p>
                </Notice>
            }
        })
    };
    let units = UNITS.map(|(ms, unit)| (ms.to_string(), format!("{unit}s"))).to_vec();
    view! {
        <FormDialog title=format!("Change the {}", setting.words()) submit="Save" on_submit>
            <p>{meaning(setting)}</p>
            <div class="field-row">
                <Field label="Length" name="amount" kind="number" value=amount.to_string() on:input=move |event| typed_amount.set(event_target_value(&event).parse().unwrap_or(0)) />
                <div class="field" on:change=follow(typed_unit)>
                    <Choice label="Unit" name="unit" options=units value=unit.to_string() />
                </div>
            </div>
            {loss}
        </FormDialog>
    }
}

pub fn dead_man_dialog(present_host: Option<String>) -> impl IntoView {
    let submit = if present_host.is_some() { "Replace" } else { "Save" };
    let on_submit =
        async move |fields: Fields| save_dead_man(fields.required::<String>("dead_man_url")?).await;
    view! {
        <FormDialog title="The dead-man service" submit on_submit>
            <p>{DEAD_MAN_MEANING} " It raises the alarm when the pings stop."</p>
            <Field label="URL" name="dead_man_url" required=true hint="Only its host is shown again." />
        </FormDialog>
    }
}

pub const CONSOLE_URL_MEANING: &str =
    "Where people reach the console, for the links in notifications.";

pub fn console_url_dialog(present: String) -> impl IntoView {
    let on_submit = async move |fields: Fields| {
        let patch = SettingsPatch {
            console_url: Some(fields.required("console_url")?),
            ..Default::default()
        };
        let saved = api::patch::<CloudSettings>("settings", &patch).await?.console_url;
        Ok(format!("Notifications now link to {}.", saved.as_deref().unwrap_or("the master")))
    };
    view! {
        <FormDialog title="The console's URL" submit="Save" on_submit>
            <p>{CONSOLE_URL_MEANING}</p>
            <Field label="URL" name="console_url" value=present placeholder="the master's endpoint" />
        </FormDialog>
    }
}

pub fn stop_pinging_dialog(host: String) -> impl IntoView {
    let on_submit = async move |_| save_dead_man(String::new()).await;
    view! {
        <FormDialog title="Stop pinging the dead-man service?" submit="Stop pinging" on_submit>
            <p>{format!("Its URL at {host} is forgotten, and it will raise the alarm unless you turn it off.")}</p>
        </FormDialog>
    }
}

async fn save_dead_man(url: String) -> Result<String, Problem> {
    let patch = SettingsPatch::new(|_| None, Some(Secret::from(url)));
    Ok(match api::patch::<CloudSettings>("settings", &patch).await?.dead_man_host {
        Some(host) => format!("The master now pings {host}."),
        None => "No dead-man service is pinged any more.".to_owned(),
    })
}
