//! Takes one page of a peer's feed, in one commit with the cursor that follows it.

use std::collections::BTreeMap;

use roost_engine::merge;
use roost_model::replica::{Replica, Version};
use roost_model::words::{count, list, one_line};
use roost_model::{EventKind, FeedChange, FeedPage, PeerName, Problem, SetAside};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use crate::access::follow_user;
use crate::draft::Draft;
use crate::rows::{Authored, PeerRow, SiteFields, ToldFields};
use crate::state::{Kind, State};

/// `asked` is the peer as it was when the page was asked for. If it has changed since, another server
/// has applied the page, or an admin has had other plans.
pub fn apply_page(draft: &mut Draft, asked: &PeerRow, page: FeedPage) -> Result<(), Problem> {
    if draft.state().peers.get(&asked.name) != Some(asked) {
        return Ok(());
    }
    let name = &asked.name;
    if page.restarted {
        let what = if asked.site == Some(page.site) {
            "has gone back to an earlier state"
        } else {
            "is now another site"
        };
        draft.event(
            EventKind::SitesChanged,
            format!("The peer {name} {what}, so it is pulled again from the start."),
        );
    }

    let (mut merged, mut set_aside) =
        (BTreeMap::<Uuid, FeedChange>::new(), asked.set_aside.clone());
    for change in &page.changes {
        let id = change.get("id").and_then(|id| Uuid::deserialize(id).ok());
        set_aside.retain(|earlier| id.is_none() || earlier.id != id);
        match vet(draft.state(), change) {
            Ok(theirs) => {
                let stored = draft.state().authored.get(&theirs.id).map(|ours| &ours.row.replica);
                let ours = merged.get(&theirs.id).map(|ours| &ours.replica).or(stored);
                let replica = merge::merge(ours.unwrap_or(&Replica::default()), &theirs.replica);
                if ours != Some(&replica) {
                    merged.insert(theirs.id, FeedChange { replica, ..theirs });
                }
            }
            Err(reason) => {
                let reason = one_line(&reason, 200);
                draft.event(
                    EventKind::SitesChanged,
                    format!("Set aside a change from {name}: {reason}."),
                );
                set_aside.insert(0, SetAside { at: draft.now, id, reason });
            }
        }
    }
    set_aside.truncate(SET_ASIDE_KEPT);
    take_changes(draft, name, merged.into_values().collect());

    if !page.more && draft.state().object::<SiteFields>(page.site).is_none() {
        draft.author(page.site, Some(&SiteFields { name: name.clone().into() }))?;
    }
    let (site, position, servers) = (Some(page.site), page.cursor, page.servers);
    draft.apply(PeerRow { site, position, servers, set_aside, ..asked.clone() });
    Ok(())
}

const LARGEST_CHANGE: usize = 1 << 20;
const SET_ASIDE_KEPT: usize = 100;

/// Whether the page holds anything that is not yet on record. Most are empty, and cost no transaction.
pub fn is_news(state: &State, peer: &PeerRow, page: &FeedPage) -> bool {
    (Some(page.site), &page.cursor, &page.servers) != (peer.site, &peer.position, &peer.servers)
        || !page.more && state.object::<SiteFields>(page.site).is_none()
}

fn take_changes(draft: &mut Draft, from: &PeerName, changes: Vec<FeedChange>) {
    let before = draft.state().clone();
    let authored = changes.iter().filter(|change| change.kind != ToldFields::KIND);
    let mut ids: Vec<_> = authored.map(|change| change.id).collect();
    draft.put_replicas(changes);
    ids.iter().for_each(|id| follow_user(draft, *id, before.object(*id)));
    let is_private =
        |state: &State, id: &Uuid| state.authored.get(id).is_some_and(|it| it.is_private());
    ids.retain(|id| !is_private(draft.state(), id) && !is_private(&before, id));

    let label = |state: &State, id| {
        let object = state.authored.get(id)?;
        Some(format!("the {} {}", object.traits.as_ref()?.noun, object.name()?))
    };
    let gone = |id| label(&before, id).map(|label| format!("{label} (deleted)"));
    let labels = ids.iter().filter_map(|id| label(draft.state(), id).or_else(|| gone(id)));
    let named = list(labels);
    if !ids.is_empty() {
        let which = if named.is_empty() { named } else { format!(": {named}") };
        draft.event(
            EventKind::Replicated,
            format!("Took {} from {from}{which}.", count(ids.len(), "change")),
        );
    }
}

/// The change, or why it is malformed. No reason repeats a value, which could be a secret.
fn vet(state: &State, change: &Value) -> Result<FeedChange, String> {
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
    if let Some(ours) = state.authored.get(&change.id)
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
            kind.traits(&Value::Object(values)).is_some_and(|traits| traits.travels)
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
