//! API and agent tokens.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use roost_model::{Caller, Dependents, EventKind, IssuedToken, NewToken, Problem, Role, Time};
use uuid::Uuid;

use super::credentials::{
    as_owner, describe_token, draw_secret, find_token, is_of_provider, revoke, store_grant,
};
use super::group_limits::{group_ids, limit_in_words};
use super::owners::{dependents_of, end_grants, is_made_with};
use crate::draft::Draft;
use crate::rows::{EnrolmentTerms, Grant, Owner, TokenGrant};
use crate::state::State;

const AGENT_TOKEN_LIFETIME: Duration = Duration::from_hours(30 * 24);
const TOKEN_LIFETIME: Duration = Duration::from_hours(90 * 24);
const EPHEMERAL_MS: RangeInclusive<u64> = 1_000..=366 * 86_400_000;

pub fn create_token(
    draft: &mut Draft,
    caller: &Caller,
    new: NewToken,
    authority: impl Display,
) -> Result<IssuedToken, Problem> {
    let NewToken {
        name,
        role,
        groups,
        group,
        labels,
        ephemeral_ms,
        reclaims_names,
        expires_at,
        never_expires,
        cloud_owned,
    } = new;
    if group.is_some() && role != Role::Agent {
        return Err(Problem::invalid("Only an agent token has a group."));
    }
    let enrolment = EnrolmentTerms { labels: labels.into(), ephemeral_ms, reclaims_names };
    if enrolment != EnrolmentTerms::default() && role != Role::Agent {
        return Err(Problem::invalid(
            "Only an agent token has labels, is ephemeral or reclaims names.",
        ));
    }
    if ephemeral_ms.is_some_and(|ms| !EPHEMERAL_MS.contains(&ms)) {
        return Err(Problem::of_field("ephemeral_ms", "must be from a second to a year"));
    }
    if never_expires && expires_at.is_some() {
        return Err(Problem::invalid("Give either expires_at or never_expires, not both."));
    }

    let owner = as_owner(draft.state(), caller)?;
    // The provider is asked about a person only while they are at work, so their token would outlive them unseen.
    if !cloud_owned && owner.user.is_some_and(|user| is_of_provider(draft.state(), user)) {
        return Err(Problem::invalid(
            "Someone who comes in by single sign-on cannot own a token. For your own work use `roost \
             login`. For a script, make a token that belongs to the cloud, with cloud_owned.",
        ));
    }
    if let Some(past) = expires_at.filter(|end| *end <= draft.now) {
        return Err(Problem::invalid(format!("The token would have expired already, at {past}.")));
    }
    let lifetime = if role == Role::Agent { AGENT_TOKEN_LIFETIME } else { TOKEN_LIFETIME };
    let expires_at = expires_at.or((!never_expires).then(|| draft.now + lifetime));
    let group_id =
        group.as_ref().map(|name| draft.state().group(name)).transpose()?.map(|group| group.id);
    let groups = group_ids(draft.state(), role, groups.as_deref())?;
    let limit = limit_in_words(draft.state(), groups.as_ref());
    draft.event(EventKind::AccessChanged, format!("Made the {role} token {name}{limit}."));
    let grant = TokenGrant {
        id: draft.new_id(),
        name,
        role,
        groups,
        group_id,
        created_at: draft.now,
        created_by: caller.name.clone(),
        owner: Some(if cloud_owned { Owner::default() } else { owner }),
        enrolment,
        last_used_at: None,
    };
    let details = describe_token(draft.state(), &grant, expires_at);
    let token = format!("{}.{authority}", draw_secret().expose()).into();
    store_grant(draft, &token, Grant::Token(grant), expires_at);
    Ok(IssuedToken { details, token })
}

pub fn revoke_token(draft: &mut Draft, caller: &Caller, id: Uuid) -> Result<Dependents, Problem> {
    let TokenGrant { name, role, .. } = find_token(draft.state(), id)?.clone();
    draft.event(EventKind::AccessChanged, format!("Revoked the {role} token {name}."));
    let is_doomed = ends_with_token(draft.state(), id, caller);
    let ended = end_grants(draft, &format!("The token {name} was their maker."), is_doomed);
    revoke(draft, |row| matches!(&row.grants, Grant::Token(token) if token.id == id));
    Ok(ended)
}

/// Picks what a token has made, since a leaked token may have made more. A script that replaces its own
/// token revokes the old one with the old or the new, and then nothing else ends.
fn ends_with_token(state: &State, id: Uuid, by: &Caller) -> impl Fn(&Grant) -> bool + use<> {
    let is_replacement = as_owner(state, by).is_ok_and(|owner| owner.tokens.contains(&id));
    move |grant| !is_replacement && is_made_with(grant, id)
}

/// What would end if the caller revoked a token.
pub fn token_dependents(
    state: &State,
    caller: &Caller,
    id: Uuid,
    now: Time,
) -> Result<Dependents, Problem> {
    find_token(state, id)?;
    Ok(dependents_of(state, now, ends_with_token(state, id, caller)))
}
