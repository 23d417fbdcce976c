//! What a change would do, before it is made: at a [`HoverPreview`] beside the pointer, or in a dialog.

mod effect;
mod hover_preview;
mod rate;

use std::sync::Arc;
use std::time::Duration;

use futures::lock::Mutex;
use gloo_timers::future::sleep;
use leptos::prelude::*;
use leptos::task::spawn_local_scoped_with_cancellation;
use roost_model::{Preview, Problem};
use serde::de::DeserializeOwned;

pub use effect::{Room, loads, refusal};
pub use hover_preview::HoverPreview;
pub use rate::{RateField, rate_in};

use crate::api::Proposal;

/// A pointer that only passes over, and a number that is still being typed, ask nothing.
const SETTLE: Duration = Duration::from_millis(120);

type Answer = Result<Preview, Problem>;

/// The preview of whatever is proposed now. It stands still while it is read, so that what an operator
/// confirms is what they saw.
#[derive(Clone, Copy)]
pub struct Previewed {
    proposal: Memo<Option<Proposal>>,
    answer: RwSignal<Option<(Proposal, Answer)>>,
    again: Trigger,
    /// Locked for each request. A preview that came after its change could find its subject gone.
    is_made: StoredValue<Arc<Mutex<bool>>>,
}

impl Previewed {
    pub fn of(proposal: Proposal) -> Self {
        Self::following(move || Some(proposal.clone()))
    }

    pub fn following(proposal: impl Fn() -> Option<Proposal> + Send + Sync + 'static) -> Self {
        let (proposal, answer) = (Memo::new(move |_| proposal()), RwSignal::new(None));
        let (again, is_made) = (Trigger::new(), StoredValue::new(Arc::new(Mutex::new(false))));
        Effect::new(move || {
            again.track();
            let Some(proposal) = proposal.get() else { return answer.set(None) };
            spawn_local_scoped_with_cancellation(async move {
                sleep(SETTLE).await;
                let is_made = is_made.get_value().lock_owned().await;
                if !*is_made {
                    let preview = proposal.preview().await;
                    answer.set(Some((proposal, preview)));
                }
            });
        });
        Self { proposal, answer, again, is_made }
    }

    fn answer(self) -> Option<Answer> {
        let (of, answer) = self.answer.try_get()??;
        (*self.proposal.read() == Some(of)).then_some(answer)
    }

    fn seen(self) -> Option<Preview> {
        untrack(|| self.answer())?.ok()
    }

    /// Makes `change`, which is what was previewed but for what moves nobody, such as a reason.
    pub async fn make<T: DeserializeOwned>(self, change: &Proposal) -> Result<T, Problem> {
        let seen = self.seen();
        let unseen = self.proposal.get_untracked().filter(|_| seen.is_none());
        let mut is_made = self.is_made.get_value().lock_owned().await;
        if let Some(proposal) = unseen {
            let preview = proposal.preview().await?;
            if !preview.cautions.is_empty() {
                self.answer.try_set(Some((proposal, Ok(preview))));
                return Err(Problem::conflict(
                    "Nothing was done yet. Read what this would do, and confirm it.",
                ));
            }
        }
        let made = change.make(seen.as_ref()).await;
        *is_made = made.is_ok();
        if made.as_ref().is_err_and(Problem::is_stale) {
            self.answer.try_set(None);
            self.again.notify();
        }
        made
    }

    pub fn view(self, room: Room) -> AnyView {
        let content = move || match self.answer() {
            Some(Ok(preview)) => effect::effect(&preview, room),
            Some(Err(problem)) => refusal(problem),
            None => view! { <p class="muted">"Asking the planner…"</p> }.into_any(),
        };
        view! {
            <section
                class="preview"
                aria-label="Preview"
                aria-live="polite"
                hidden=move || self.proposal.read().is_none()
            >
                {content}
            </section>
        }
        .into_any()
    }
}

/// Makes a change at one gesture. It gives `None`, with nothing done, if the operator must be asked first:
/// the change is large or dangerous, or no longer the one that they have `seen`.
pub async fn attempt<T: DeserializeOwned>(
    change: &Proposal,
    seen: Option<Preview>,
) -> Result<Option<T>, Problem> {
    let is_harmless = match &seen {
        Some(preview) => preview.cautions.is_empty(),
        None => change.preview().await?.cautions.is_empty(),
    };
    if !is_harmless {
        return Ok(None);
    }
    match change.make(seen.as_ref()).await {
        Err(problem) if problem.is_stale() => Ok(None),
        made => made.map(Some),
    }
}
