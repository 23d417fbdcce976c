//! "Send a test": one notification, now, and what its receiver answered.

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::{Problem, Severity, TestAnswer};

use super::secret::DoneButton;
use crate::api;
use crate::tables::checks::output;
use crate::widgets::{Dialog, Notice, span_ms};

/// Sends the test through `name`, which is in `list`, as it opens.
pub fn trial_dialog((list, name): (&'static str, String)) -> impl IntoView {
    let outcome = RwSignal::new(None::<Result<TestAnswer, Problem>>);
    let path = format!("{list}/{name}/test");
    spawn_local(async move { _ = outcome.try_set(Some(api::post(&path, &()).await)) });
    view! {
        <Dialog title=format!("Test of {name}")>
            <div class="form">
                <div role="status">
                    {move || outcome.get().map_or_else(|| "Sending…".into_any(), verdict)}
                </div>
                <DoneButton />
            </div>
        </Dialog>
    }
}

fn verdict(outcome: Result<TestAnswer, Problem>) -> AnyView {
    let (tone, verdict, answer) = match outcome {
        Ok(TestAnswer { delivered: true, answer, took_ms }) => {
            (Severity::Ok, format!("Delivered in {}.", span_ms(took_ms)), answer)
        }
        Ok(TestAnswer { answer, took_ms, .. }) => {
            (Severity::Critical, format!("Not delivered, after {}.", span_ms(took_ms)), answer)
        }
        Err(problem) => (Severity::Critical, "The test has no result.".into(), problem.detail),
    };
    view! {
        <Notice tone>
            <strong>{verdict}</strong>
            {output(answer)}
        </Notice>
    }
    .into_any()
}
