//! The sites that this one knows of, and which of them notifies.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_engine::notifying::notifier;
use roost_model::action::Action;
use roost_model::words::list;
use roost_model::{Caller, EventKind, Outcome, Problem, SITE_SILENCE, Site, SiteName, SiteOrder};
use roost_store::{SiteFields, SiteOrderFields};
use uuid::Uuid;

use crate::Cloud;
use crate::ledger::{Draft, View};

/// Longer than a pull and the pause before the next.
const FRESH: Duration = Duration::from_secs(5);

impl View {
    /// Every known site, in the order in which they notify.
    pub(crate) fn sites(&self) -> Vec<Uuid> {
        let named = self.objects::<SiteFields>().map(|(id, _)| id);
        let mut sites = Vec::from_iter(named.chain([self.cloud.id]).collect::<BTreeSet<_>>());
        let order = self.object::<SiteOrderFields>(SiteOrderFields::ID).unwrap_or_default().sites;
        let place =
            |site: &Uuid| order.iter().position(|listed| listed == site).unwrap_or(usize::MAX);
        sites.sort_by_cached_key(|site| (place(site), self.site_name(*site)));
        sites
    }

    pub(crate) fn site(&self, name: &SiteName) -> Result<Uuid, Problem> {
        let found = self.sites().into_iter().find(|site| self.site_name(*site) == *name);
        found.ok_or_else(|| Problem::no_such("site", name))
    }

    /// The ids of the sites that a request names in its field `sites`, each once.
    pub(crate) fn site_ids(&self, names: &[SiteName]) -> Result<Vec<Uuid>, Problem> {
        let mut ids = Vec::new();
        for name in names {
            let id = self.site(name).map_err(|_| {
                let known = list(self.sites().into_iter().map(|site| self.site_name(site)));
                Problem::of_field("sites", format!("names {name}, but the sites are {known}"))
            })?;
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
        Ok(ids)
    }
}

impl Draft<'_> {
    pub(crate) fn name_site(&mut self, site: Uuid, name: &SiteName) -> Result<(), Problem> {
        let known = self.view.site_name(site);
        if known != *name {
            self.author(site, Some(&SiteFields { name: name.clone() }))?;
            self.event(EventKind::SitesChanged, format!("The site {known} is now called {name}."));
        }
        Ok(())
    }
}

impl Cloud {
    /// Which of `sites`, given in order, notifies, as this server sees it.
    pub(crate) fn notifier(&self, view: &View, sites: &[Uuid]) -> Option<Uuid> {
        let silence = |site| match site == view.cloud.id {
            true => Duration::ZERO,
            false => self.contacts.mutual_silence(site).unwrap_or_else(|| self.vitals.uptime()),
        };
        notifier(sites.iter().map(|site| (*site, silence(*site))))
    }

    /// Whether another site has gone unheard for so long that it counts as gone.
    pub(crate) fn is_silent(&self, site: Uuid) -> bool {
        site != self.view().cloud.id
            && self.contacts.silence(site).unwrap_or_else(|| self.vitals.uptime()) >= SITE_SILENCE
    }

    /// Whether every peer has just been read to its end or found out of reach. Until then, after a start
    /// or a pause, this site knows neither who is silent nor what the others have sent.
    pub(crate) fn is_abreast(&self, view: &View) -> bool {
        view.peers
            .keys()
            .all(|peer| self.contacts.pull(peer).settled_at.is_some_and(|at| at.elapsed() < FRESH))
    }

    pub fn sites(&self) -> Vec<Site> {
        let view = self.view();
        let sites = view.sites();
        let notifying = self.notifier(&view, &sites);
        let describe = |id| {
            let here = id == view.cloud.id;
            let heard_at =
                self.contacts.silence(id).filter(|_| !here).map(|age| self.ledger.now() - age);
            Site { id, name: view.site_name(id), here, heard_at, notifying: notifying == Some(id) }
        };
        sites.into_iter().map(describe).collect()
    }

    pub async fn order_sites(&self, caller: &Caller, order: SiteOrder) -> Result<Outcome, Problem> {
        Action::OrderSites.allow(caller.role)?;
        self.change_for(caller, |draft| {
            let sites = draft.view.site_ids(&order.sites)?;
            draft.author(SiteOrderFields::ID, Some(&SiteOrderFields { sites }))?;
            let order = list(draft.view.sites().into_iter().map(|site| draft.view.site_name(site)));
            Ok(draft
                .outcome(EventKind::SitesChanged, format!("Sites notify in this order: {order}.")))
        })
        .await
    }

    /// Takes a site that is gone for good off the list.
    pub async fn forget_site(&self, caller: &Caller, name: &SiteName) -> Result<Outcome, Problem> {
        Action::ManagePeers.allow(caller.role)?;
        self.change_for(caller, |draft| {
            let (view, site) = (&draft.view, draft.view.site(name)?);
            let probed = view.checks.values().filter(|check| check.fields.site_ids.contains(&site));
            let monitors = list(probed.map(|check| &check.fields.name));
            let obstacle = if site == view.cloud.id {
                "is this site".to_owned()
            } else if view.peers.values().any(|peer| peer.site == Some(site)) {
                "is a peer. Remove the peer first".to_owned()
            } else if self.contacts.silence(site).is_some_and(|silence| silence < SITE_SILENCE) {
                "is still heard through a peer, and would come back. Stop it first".to_owned()
            } else if !monitors.is_empty() {
                format!("probes {monitors}. Choose other sites for that first")
            } else {
                draft.author::<SiteFields>(site, None)?;
                return Ok(
                    draft.outcome(EventKind::SitesChanged, format!("Forgot the site {name}."))
                );
            };
            Err(Problem::conflict(format!("{name} {obstacle}.")))
        })
        .await
    }
}
