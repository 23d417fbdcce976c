//! Managing the sites that this one pulls from.

use roost_model::{EventKind, Outcome, PeerName, PeerSpec, Problem, Secret, web_url};

use crate::draft::Draft;
use crate::rows::{PeerRow, PeerWay};
use crate::state::State;

const MOST_PEERS: usize = 32;
const MOST_OTHER_URLS: usize = 16;

pub fn find_peer<'a>(state: &'a State, name: &PeerName) -> Result<&'a PeerRow, Problem> {
    state.peers.get(name).ok_or_else(|| Problem::no_such("peer", name))
}

/// The peer need not answer yet: two sites can be set up in either order.
pub fn put_peer(
    draft: &mut Draft,
    name: &PeerName,
    spec: PeerSpec,
    only_new: bool,
) -> Result<(), Problem> {
    let known = draft.state().peers.get(name).cloned();
    if known.is_some() && only_new {
        return Err(Problem::name_taken("peer", name));
    }
    if known.is_none() && draft.state().peers.len() >= MOST_PEERS {
        return Err(Problem::conflict(format!("A site has at most {MOST_PEERS} peers.")));
    }
    let way = checked(spec, known.as_ref().and_then(|known| known.way.as_ref()))?;
    let summary = format!("Pulling changes from the peer {name}, at {}.", way.url);
    let row = known.clone().unwrap_or_else(|| unread(name));
    let row = PeerRow { way: Some(way), ..row };
    if known.as_ref() != Some(&row) {
        draft.apply(row);
        draft.event(EventKind::SitesChanged, summary);
    }
    Ok(())
}

pub fn delete_peer(draft: &mut Draft, name: &PeerName) -> Result<Outcome, Problem> {
    find_peer(draft.state(), name)?;
    draft.apply(unread(name));
    Ok(draft.outcome(
        EventKind::SitesChanged,
        format!("Removed the peer {name}. What came from it stays."),
    ))
}

/// Merging is harmless to repeat and tombstones are kept, so this is only a cursor forgotten.
pub fn resynchronize(draft: &mut Draft, name: &PeerName) -> Result<Outcome, Problem> {
    let row = find_peer(draft.state(), name)?.clone();
    draft.apply(PeerRow { position: None, set_aside: Vec::new(), ..row });
    Ok(draft.outcome(EventKind::SitesChanged, format!("Pulling everything from {name} again.")))
}

fn unread(name: &PeerName) -> PeerRow {
    PeerRow {
        name: name.clone(),
        way: None,
        site: None,
        position: None,
        servers: Vec::new(),
        set_aside: Vec::new(),
        rev: 0,
    }
}

fn checked(
    PeerSpec { url, other_urls, token }: PeerSpec,
    before: Option<&PeerWay>,
) -> Result<PeerWay, Problem> {
    let root = |field: &str, url: &String| match web_url(url.trim()) {
        Ok(_) if url.len() > 300 => Err(Problem::of_field(field, "must be at most 300 bytes")),
        Ok(url) => Ok(url.origin().ascii_serialization()),
        Err(fault) => Err(Problem::of_field(field, fault)),
    };
    if other_urls.len() > MOST_OTHER_URLS {
        return Err(Problem::of_field("other_urls", format!("takes at most {MOST_OTHER_URLS}")));
    }
    let url = root("url", &url)?;
    let other_urls: Vec<_> =
        other_urls.iter().map(|url| root("other_urls", url)).collect::<Result<_, _>>()?;
    let token = token
        .map(|token| Secret::from(token.expose().trim()))
        .filter(|token| !token.expose().is_empty());
    let token = match (token, before) {
        (Some(token), _) => token,
        (None, Some(before)) => stored_token(before, other_urls.iter().chain([&url]))?,
        (None, None) => return Err(Problem::of_field("token", "is required")),
    };
    if token.expose().len() > 300 || !token.expose().bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Problem::of_field(
            "token",
            "must be one word, as `roost token create` printed it",
        ));
    }
    Ok(PeerWay { url, other_urls, token })
}

/// It goes only where it has gone before, or a mistyped URL would hand it to a stranger.
fn stored_token<'a>(
    way: &PeerWay,
    mut urls: impl Iterator<Item = &'a String>,
) -> Result<Secret, Problem> {
    match urls.find(|url| !way.lists(url)) {
        Some(new) => {
            Err(Problem::of_field("token", format!("must be given again, as {new} is new")))
        }
        None => Ok(way.token.clone()),
    }
}
