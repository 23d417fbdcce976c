//! The sites that this one knows of, and the order in which they notify.

use roost_model::words::list;
use roost_model::{EventKind, Outcome, Problem, SITE_SILENCE, Site, SiteName, SiteOrder, Time};

use crate::draft::Draft;
use crate::rows::{SiteFields, SiteOrderFields};
use crate::site_contact::SiteContact;
use crate::state::State;

pub fn list_sites(state: &State, contact: &SiteContact, now: Time) -> Vec<Site> {
    let sites = state.sites();
    let notifying = contact.notifier(&sites);
    let describe = |id| {
        let here = id == state.cloud.id;
        let heard_at = contact.silences.get(&id).filter(|_| !here).map(|age| now - *age);
        Site { id, name: state.site_name(id), here, heard_at, notifying: notifying == Some(id) }
    };
    sites.into_iter().map(describe).collect()
}

pub fn order_sites(draft: &mut Draft, order: SiteOrder) -> Result<Outcome, Problem> {
    let sites = draft.state().site_ids(&order.sites)?;
    draft.author(SiteOrderFields::ID, Some(&SiteOrderFields { sites }))?;
    let order = list(draft.state().sites().into_iter().map(|site| draft.state().site_name(site)));
    Ok(draft.outcome(EventKind::SitesChanged, format!("Sites notify in this order: {order}.")))
}

/// Takes a site that is gone for good off the list.
pub fn forget_site(
    draft: &mut Draft,
    name: &SiteName,
    contact: &SiteContact,
) -> Result<Outcome, Problem> {
    let (state, site) = (draft.state(), draft.state().site(name)?);
    let probed = state.checks.values().filter(|check| check.fields.site_ids.contains(&site));
    let monitors = list(probed.map(|check| &check.fields.name));
    let obstacle = if site == state.cloud.id {
        "is this site".to_owned()
    } else if state.peers.values().any(|peer| peer.site == Some(site)) {
        "is a peer. Remove the peer first".to_owned()
    } else if contact.silences.get(&site).is_some_and(|silence| *silence < SITE_SILENCE) {
        "is still heard through a peer, and would come back. Stop it first".to_owned()
    } else if !monitors.is_empty() {
        format!("probes {monitors}. Choose other sites for that first")
    } else {
        draft.author::<SiteFields>(site, None)?;
        return Ok(draft.outcome(EventKind::SitesChanged, format!("Forgot the site {name}.")));
    };
    Err(Problem::conflict(format!("{name} {obstacle}.")))
}
