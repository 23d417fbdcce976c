//! Takes one page of a peer's feed, in one commit with the cursor that follows it.

use std::collections::BTreeMap;

use roost_engine::merge;
use roost_model::replica::{Replica, Version};
use roost_model::words::{count, list, one_line};
use roost_model::{EventKind, FeedChange, FeedPage, PeerName, Problem, SetAside};
use roost_store::{Authored, PeerRow, SiteFields, ToldFields};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::Kind;
use crate::ledger::{Draft, View};

const LARGEST_CHANGE: usize = 1 << 20;
const SET_ASIDE_KEPT: usize = 100;

/// Whether the page holds anything that is not yet on record. Most are empty, and cost no transaction.
pub fn is_news(view: &View, peer: &PeerRow, page: &FeedPage) -> bool {
    (Some(page.site), &page.cursor, &page.servers) != (peer.site, &peer.position, &peer.servers)
        || !page.more && view.object::<SiteFields>(page.site).is_none()
}

impl Draft<'_> {
    /// `asked` is the peer as it was when the page was asked for. If it has changed since, another server
    /// has applied the page, or an admin has had other plans.
    pub(super) fn apply(&mut self, asked: &PeerRow, page: FeedPage) -> Result<(), Problem> {
        if self.view.peers.get(&asked.name) != Some(asked) {
            return Ok(());
        }
        let name = &asked.name;
        if page.restarted {
            let what = if asked.site == Some(page.site) {
                "has gone back to an earlier state"
            } else {
                "is now another site"
            };
            self.event(
                EventKind::SitesChanged,
                format!("The peer {name} {what}, so it is pulled again from the start."),
            );
        }

        let (mut merged, mut set_aside) =
            (BTreeMap::<Uuid, FeedChange>::new(), asked.set_aside.clone());
        for change in &page.changes {
            let id = change.get("id").and_then(|id| Uuid::deserialize(id).ok());
            set_aside.retain(|earlier| id.is_none() || earlier.id != id);
            match vet(&self.view, change) {
                Ok(theirs) => {
                    let stored = self.view.authored.get(&theirs.id).map(|ours| &ours.row.replica);
                    let ours = merged.get(&theirs.id).map(|ours| &ours.replica).or(stored);
                    let replica =
                        merge::merge(ours.unwrap_or(&Replica::default()), &theirs.replica);
                    if ours != Some(&replica) {
                        merged.insert(theirs.id, FeedChange { replica, ..theirs });
                    }
                }
                Err(reason) => {
                    let reason = one_line(&reason, 200);
                    self.event(
                        EventKind::SitesChanged,
                        format!("Set aside a change from {name}: {reason}."),
                    );
                    set_aside.insert(0, SetAside { at: self.now, id, reason });
                }
            }
        }
        set_aside.truncate(SET_ASIDE_KEPT);
        self.take_changes(name, merged.into_values().collect());

        if !page.more && self.view.object::<SiteFields>(page.site).is_none() {
            self.author(page.site, Some(&SiteFields { name: name.clone().into() }))?;
        }
        let (site, position, servers) = (Some(page.site), page.cursor, page.servers);
        self.put_peer(PeerRow { site, position, servers, set_aside, ..asked.clone() });
        Ok(())
    }

    fn take_changes(&mut self, from: &PeerName, changes: Vec<FeedChange>) {
        let before = self.view.clone();
        let authored = changes.iter().filter(|change| change.kind != ToldFields::KIND);
        let mut ids: Vec<_> = authored.map(|change| change.id).collect();
        self.put_replicas(changes);
        ids.iter().for_each(|id| self.follow_user(*id, before.object(*id)));
        let is_private =
            |view: &View, id: &Uuid| view.authored.get(id).is_some_and(|it| it.is_private());
        ids.retain(|id| !is_private(&self.view, id) && !is_private(&before, id));

        let label = |view: &View, id| {
            let object = view.authored.get(id)?;
            Some(format!("the {} {}", object.standing.as_ref()?.noun, object.name()?))
        };
        let gone = |id| label(&before, id).map(|label| format!("{label} (deleted)"));
        let labels = ids.iter().filter_map(|id| label(&self.view, id).or_else(|| gone(id)));
        let named = list(labels);
        if !ids.is_empty() {
            let which = if named.is_empty() { named } else { format!(": {named}") };
            self.event(
                EventKind::Replicated,
                format!("Took {} from {from}{which}.", count(ids.len(), "change")),
            );
        }
    }
}

/// The change, or why it is malformed. No reason repeats a value, which could be a secret.
fn vet(view: &View, change: &Value) -> Result<FeedChange, String> {
    if change.to_string().len() > LARGEST_CHANGE {
        return Err("it is larger than 1 MiB".to_owned());
    }
    let change =
        FeedChange::deserialize(change).map_err(|_| "it is not an id, a kind and a replica")?;
    let kind = Kind::named(&change.kind).ok_or_else(|| {
        format!(
            "its kind, {:?}, is unknown here; after an upgrade, resynchronize",
            one_line(&change.kind, 40)
        )
    })?;
    if let Some(flaw) = merge::flaw(&change.replica) {
        return Err(flaw.to_owned());
    }
    let reading = merge::read(&change.replica);
    if let Some(ours) = view.authored.get(&change.id)
        && (ours.row.kind != change.kind || !ours.travels() && !reading.deleted)
    {
        return Err("its id is that of something else at this site".to_owned());
    }

    // Any version can come to count after a later merge, so each must be sound in the place of the first.
    for head in change.replica.0.iter().filter(|head| !head.fields.is_empty()) {
        let winners = merge::read(&Replica(vec![head.clone()])).values();
        let is_sound = |field: &String, Version { value, .. }: &Version| {
            let mut values = winners.clone();
            values.insert(field.clone(), value.clone());
            kind.standing(&Value::Object(values)).is_some_and(|standing| standing.travels)
        };
        if !head
            .fields
            .iter()
            .all(|(field, all)| all.iter().all(|version| is_sound(field, version)))
        {
            return Err(format!("its fields are not those of a {} that sites share", change.kind));
        }
    }
    Ok(change)
}

#[cfg(test)]
mod fuzz;
