//! Acknowledging, commenting on and silencing alerts: one, an incident's, a selection or all matches.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::search::Search;
use roost_model::{AlertAction, AlertHandling, AlertId, AlertsHandled, Caller, Problem};

use super::fields::options;
use crate::api;
use crate::console::Console;
use crate::widgets::{Button, Choice, Field, Fields, FormDialog, Loaded};

const HOUR_MS: u64 = 3_600_000;
const LENGTHS: [(u64, &str); 5] = [
    (HOUR_MS / 4, "15 minutes"),
    (HOUR_MS, "1 hour"),
    (4 * HOUR_MS, "4 hours"),
    (24 * HOUR_MS, "1 day"),
    (168 * HOUR_MS, "1 week"),
];

/// The alerts that an action is for.
#[derive(Clone, PartialEq)]
pub enum Scope {
    These(Vec<AlertId>),
    Matching(String),
}

impl Scope {
    /// For a limited operator, a search finds only the alerts of their groups.
    fn within(self, caller: &Caller) -> Self {
        match (self, caller.group_term()) {
            (Self::Matching(query), Some(term)) => Self::Matching(format!("{term} {query}")),
            (scope, _) => scope,
        }
    }

    fn request(self, action: AlertAction) -> AlertHandling {
        let (ids, query) = match self {
            Self::These(ids) => (ids, None),
            Self::Matching(query) => (Vec::new(), Some(query)),
        };
        AlertHandling { action, ids, query, comment: None, duration_ms: None }
    }
}

async fn handle(request: AlertHandling) -> Result<String, Problem> {
    Ok(api::post::<AlertsHandled>("alert-actions", &request).await?.summary)
}

/// A button for one action. It acknowledges, or takes that back, at once unless it `asks` first.
fn alert_button(
    action: Signal<AlertAction>,
    scope: Signal<Scope>,
    asks: bool,
    possible: Signal<Result<(), Problem>>,
) -> AnyView {
    let console = Console::current();
    let scope = move || scope.get().within(&console.caller.read());
    let press = move || match action.get() {
        action @ (AlertAction::Acknowledge | AlertAction::Unacknowledge) if !asks => {
            console.perform(handle(scope().request(action)));
        }
        action => console.dialogs.open(handling_dialog, (action, scope())),
    };
    let words = move || match action.get() {
        AlertAction::Acknowledge => "Acknowledge",
        AlertAction::Unacknowledge => "Unacknowledge",
        AlertAction::Comment => "Comment…",
        AlertAction::Silence => "Silence for 1 h",
    };
    view! { <Button needs=Action::Acknowledge possible on_press=press>{words}</Button> }.into_any()
}

/// A button for each action.
pub fn every_alert_button(scope: Signal<Scope>, asks: bool) -> AnyView {
    let possible = Signal::stored(Ok(()));
    let button =
        |action: &AlertAction| alert_button(Signal::stored(*action), scope, asks, possible);
    AlertAction::ALL.iter().map(button).collect_view().into_any()
}

/// The buttons of one alert or incident. The first stays when it turns into its opposite, and so keeps the focus.
pub fn own_alert_buttons(
    scope: Scope,
    is_acknowledged: Signal<bool>,
    with_comment: bool,
    possible: Signal<Result<(), Problem>>,
) -> AnyView {
    let scope = Signal::stored(scope);
    let toggle = Signal::derive(move || {
        if is_acknowledged.get() { AlertAction::Unacknowledge } else { AlertAction::Acknowledge }
    });
    let fixed = |action| alert_button(Signal::stored(action), scope, false, possible);
    (
        alert_button(toggle, scope, false, possible),
        fixed(AlertAction::Silence),
        with_comment.then(|| fixed(AlertAction::Comment)),
    )
        .into_any()
}

fn handling_dialog((action, scope): (AlertAction, Scope)) -> impl IntoView {
    let (is_silence, is_comment) = (action == AlertAction::Silence, action == AlertAction::Comment);
    let (title, submit) = match action {
        AlertAction::Acknowledge => ("Acknowledge these alerts?", "Acknowledge"),
        AlertAction::Unacknowledge => ("Remove the acknowledgements?", "Unacknowledge"),
        AlertAction::Comment => ("Add a comment", "Comment"),
        AlertAction::Silence => ("Silence these alerts?", "Silence"),
    };
    let effect = match &scope {
        _ if !is_silence => "",
        Scope::Matching(query) if Search::of_open_alerts(query).is_ok() => {
            "Until the silence ends, no notification is sent about these alerts or later ones \
             that match."
        }
        _ => {
            "Until the silence ends, no notification is sent about these alerts, even if they \
            resolve and open again."
        }
    };
    let request = StoredValue::new(scope.request(action));
    let covered =
        api::asked::<AlertsHandled, _>("alert-actions?dry_run=true", move || request.get_value());
    let coverage = move |covered: Signal<AlertsHandled>| {
        view! { <p role="status"><strong>{move || covered.get().summary}</strong> " " {effect}</p> }
    };
    let on_submit = async move |fields: Fields| {
        let (comment, duration_ms) = (fields.optional("comment")?, fields.optional("duration_ms")?);
        handle(AlertHandling { comment, duration_ms, ..request.get_value() }).await
    };
    let length = move || {
        view! { <Choice label="For" name="duration_ms" options=options(LENGTHS) value=HOUR_MS.to_string() /> }
    };
    view! {
        <FormDialog title submit on_submit>
            <div class="coverage">
                <Loaded query=covered children=coverage />
            </div>
            {is_silence.then(length)}
            <Field
                label=if is_silence { "Reason" } else { "Comment" }
                name="comment"
                required=is_comment
                placeholder=if is_comment { "" } else { "optional" }
            />
        </FormDialog>
    }
}
