//! What one server has heard of the other sites.

use std::collections::HashMap;
use std::time::Duration;

use roost_engine::notifying::notifier;
use roost_model::SITE_SILENCE;
use uuid::Uuid;

#[derive(Debug, Clone)]
pub struct SiteContact {
    pub here: Uuid,
    /// How long each site has gone unheard.
    pub silences: HashMap<Uuid, Duration>,
    /// The same, over links that work both ways. A site that does not hear this one lacks the monitors and
    /// rules made here, so it cannot be left to notify for them.
    pub mutual_silences: HashMap<Uuid, Duration>,
    /// It stands for the silence of a site that has never been heard.
    pub uptime: Duration,
    /// Every peer has just been read to its end or found out of reach. Until then, after a start or a pause,
    /// this site knows neither who is silent nor what the others have sent.
    pub is_current: bool,
}

impl SiteContact {
    /// Which of `sites`, given in order, notifies.
    pub(crate) fn notifier(&self, sites: &[Uuid]) -> Option<Uuid> {
        let silence = |site: &Uuid| match *site == self.here {
            true => Duration::ZERO,
            false => self.mutual_silences.get(site).copied().unwrap_or(self.uptime),
        };
        notifier(sites.iter().map(|site| (*site, silence(site))))
    }

    /// Whether another site has gone unheard for so long that it counts as gone.
    pub(crate) fn is_silent(&self, site: Uuid) -> bool {
        site != self.here && *self.silences.get(&site).unwrap_or(&self.uptime) >= SITE_SILENCE
    }
}
