//! The preview that floats beside the pointer while it hovers.

use std::time::Duration;

use leptos::prelude::*;
use roost_model::Preview;

use super::{Previewed, Room};
use crate::api::Proposal;
use crate::browser;

/// Nobody confirms a hover preview, so it can keep up with the cloud.
const RENEW: Duration = Duration::from_secs(2);

/// Context: the one hover preview. It belongs to the frame, where no table can clip it.
#[derive(Clone, Copy)]
pub struct HoverPreview {
    proposal: RwSignal<Option<Proposal>>,
    at: RwSignal<(f64, f64)>,
    previewed: Previewed,
}

impl HoverPreview {
    pub fn provide() -> Self {
        let proposal = RwSignal::new(None);
        let previewed = Previewed::following(move || proposal.get());
        browser::every(RENEW, move || {
            if previewed.seen().is_some() {
                previewed.again.notify();
            }
        });
        let hover_preview = Self { proposal, at: RwSignal::default(), previewed };
        provide_context(hover_preview);
        hover_preview
    }

    pub fn current() -> Self {
        expect_context()
    }

    /// Shows what the calling component proposes, whenever it proposes anything.
    pub fn follow(self, proposal: impl Fn() -> Option<Proposal> + Send + Sync + 'static) {
        let proposal = Memo::new(move |_| proposal());
        Effect::new(move || {
            let Some(own) = proposal.get() else { return };
            self.proposal.set(Some(own.clone()));
            on_cleanup(move || {
                _ = self.proposal.try_update(|shown| shown.take_if(|it| *it == own))
            });
        });
    }

    /// A point of the window.
    pub fn place(self, at: (f64, f64)) {
        self.at.set(at);
    }

    /// The preview of `proposal`, if that is on show.
    pub fn seen(self, proposal: &Proposal) -> Option<Preview> {
        self.previewed.seen().filter(|_| self.proposal.read_untracked().as_ref() == Some(proposal))
    }

    pub fn view(self) -> impl IntoView {
        let is_shown =
            Memo::new(move |_| self.proposal.read().is_some() && self.previewed.answer().is_some());
        let place = move || self.at.with(|(x, y)| format!("--x: {x}px; --y: {y}px"));
        move || {
            is_shown.get().then(|| {
                view! {
                    <div class="hover-preview" role="tooltip" style=place>
                        {self.previewed.view(Room::HoverPreview)}
                    </div>
                }
            })
        }
    }
}
