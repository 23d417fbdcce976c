//! The pace of the beats on one link, which can change while the link is open.
//!
//! A link gets its slowdown in the welcome, and later in a frame that precedes the first slower beat, so servers
//! need not agree on it. An agent whose hello does not offer to slow down keeps the usual pace.

use std::time::{Duration, Instant};

use roost_link::{AGENT_BEAT, AGENT_SILENCE, SERVER_BEAT, SERVER_SILENCE, ServerFrame};
use roost_model::Slowdown;

#[derive(Debug, Clone, Copy)]
pub struct Beats {
    /// What the agent was last told. `None` for one that knows only the usual pace.
    told: Option<Slowdown>,
    told_at: Instant,
    /// See [`roost_engine::beats::are_sparse`]. The agent need not know.
    pub are_sparse: bool,
}

impl Beats {
    pub fn new(told: Option<Slowdown>) -> Self {
        Self { told, told_at: Instant::now(), are_sparse: false }
    }

    pub fn slowdown(&self) -> Slowdown {
        self.told.unwrap_or_default()
    }

    pub fn server_beat(&self) -> Duration {
        self.slowdown().of(if self.are_sparse { SERVER_SILENCE / 2 } else { SERVER_BEAT })
    }

    pub fn agent_beat(&self) -> Duration {
        self.slowdown().of(AGENT_BEAT)
    }

    /// The frame that changes the pace, if one is needed. Frames keep their order, so the agent has read it
    /// before it waits for the first slower beat.
    pub fn change_to(&mut self, slowdown: Slowdown, now: Instant) -> Option<ServerFrame> {
        self.told.filter(|told| *told != slowdown)?;
        (self.told, self.told_at) = (Some(slowdown), now);
        Some(ServerFrame::Beats { slowdown })
    }

    /// When an agent will have been silent for too long. Silence that an earlier pace allowed does not count.
    pub fn silent_at(&self, heard_at: Instant) -> Instant {
        heard_at.max(self.told_at) + self.slowdown().of(AGENT_SILENCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_released_agent_keeps_the_usual_pace() {
        let mut beats = Beats::new(None);
        assert_eq!(beats.change_to(Slowdown(10), Instant::now()), None);
        assert_eq!(beats.server_beat(), SERVER_BEAT);
    }

    #[test]
    fn a_faster_pace_drops_no_agent_that_kept_the_slower() {
        let (mut beats, heard_at) = (Beats::new(Some(Slowdown(10))), Instant::now());
        let changed_at = heard_at + beats.agent_beat();
        assert!(beats.silent_at(heard_at) > changed_at);

        assert!(beats.change_to(Slowdown::NONE, changed_at).is_some());
        assert_eq!(beats.change_to(Slowdown::NONE, changed_at), None);
        assert_eq!(beats.silent_at(heard_at), changed_at + AGENT_SILENCE);
    }
}
