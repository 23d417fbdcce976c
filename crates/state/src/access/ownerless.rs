//! Finds the owners of the tokens and links that an earlier release stored without one.
//!
//! Such a token has only the name that its maker had then, and such a link has nothing. The events tell the
//! rest. What can be traced to nobody ends, as it would have if it had always had an owner.

use roost_model::{Role, Time};

use super::credentials::{
    COMMAND_LINE, LINK_LIFETIME, ROOST, as_link, find_user, owner_of, upholds,
};
use super::owners::end_grants;
use crate::draft::Draft;
use crate::rows::{CredentialRow, Grant, LinkGrant, Owner, TokenGrant};
use crate::state::State;

pub fn is_ownerless(row: &CredentialRow) -> bool {
    lacks_owner(&row.grants)
}

fn lacks_owner(grant: &Grant) -> bool {
    !matches!(grant, Grant::SignIn { .. }) && owner_of(grant).is_none()
}

pub fn assign_owners(draft: &mut Draft, history: &AccessEvents, up_to: i64) {
    let is_due = |row: &&CredentialRow| is_ownerless(row) && row.rev <= up_to;
    let mut rows = Vec::from_iter(draft.state().credentials.values().filter(is_due).cloned());
    // A token gets its owner before the tokens that it made do.
    rows.sort_by_key(|row| row.rev);
    let mut unsafe_grants = Vec::new();
    for row in rows {
        match with_owner(draft.state(), &row, history) {
            Some(grants) => draft.apply(CredentialRow { grants, ..row }),
            None => unsafe_grants.push(row.grants),
        }
    }
    end_grants(
        draft,
        "They date from before tokens and links had owners, and either their maker is gone or \
         they could open an account that was not meant.",
        |grant| unsafe_grants.contains(grant),
    );
}

fn with_owner(state: &State, row: &CredentialRow, history: &AccessEvents) -> Option<Grant> {
    if let Grant::Token(token) = &row.grants {
        let owner = Some(trace(state, &token.created_by, token.created_at, history)?);
        return Some(Grant::Token(TokenGrant { owner, ..token.clone() }));
    }
    let (link, expires_at) = as_link(row)?;
    let made_at = expires_at - LINK_LIFETIME;
    let is_spare = |name: &str| history.has_outdated_link(name, made_at);
    // A link to an existing account may have been meant as an invitation for somebody else.
    if link.user.is_some() || link.name.as_ref().is_some_and(|name| is_spare(name.as_str())) {
        return None;
    }
    let maker = if link.first { ROOST } else { history.link_maker(made_at)? };
    let owner = if link.first { Owner::default() } else { trace(state, maker, made_at, history)? };
    let link = LinkGrant { created_by: maker.to_owned(), owner: Some(owner), ..link.clone() };
    upholds(state, &link).then_some(Grant::Invitation(link))
}

/// The owner of what an admin who was called `maker` made at a time.
fn trace(state: &State, maker: &str, at: Time, history: &AccessEvents) -> Option<Owner> {
    if maker == COMMAND_LINE {
        return Some(Owner::default());
    }
    let name_now = history.present_name(maker, at).and_then(|name| name.parse().ok());
    let user = name_now.and_then(|name| find_user(state, &name).ok());
    let token = state.credentials.values().find_map(|row| match &row.grants {
        Grant::Token(it) if it.name == maker && it.role == Role::Admin && it.created_at < at => {
            Some(it)
        }
        _ => None,
    });
    match (user, token) {
        (Some((id, user)), token) if user.role == Role::Admin || token.is_none() => {
            Some(Owner { user: Some(id), tokens: Vec::new() })
        }
        (_, Some(token)) => {
            let mut owner = token.owner.clone()?;
            owner.tokens.push(token.id);
            Some(owner)
        }
        // Replacing a token with one that it had made was the ordinary way to renew it.
        (_, None) => {
            let (actor, made_at) = history.revoked_token_maker(maker, at)?;
            trace(state, actor, made_at, history)
        }
    }
}

/// The time, actor and summary of the events about access, oldest first.
#[derive(Debug)]
pub struct AccessEvents(pub Vec<(Time, String, String)>);

impl AccessEvents {
    /// In lower case, since some summaries hold a name as it was typed.
    fn summaries_after(&self, time: Time) -> impl Iterator<Item = String> {
        let later = self.0.iter().filter(move |(at, ..)| *at > time);
        later.map(|(.., summary)| summary.to_ascii_lowercase())
    }

    /// What the user who had `name` at a time is called now, unless they are gone or never existed.
    fn present_name(&self, name: &str, at: Time) -> Option<String> {
        self.summaries_after(at).try_fold(name.to_ascii_lowercase(), |name, summary| {
            let renamed = summary.strip_prefix(&format!("renamed the user {name} to "));
            match renamed.and_then(|rest| rest.strip_suffix('.')) {
                Some(to) => Some(to.to_owned()),
                None => (!adds_or_removes(&summary, &name)).then_some(name),
            }
        })
    }

    /// Whether a link for `name` has been followed by a newer link, or by a user of that name.
    fn has_outdated_link(&self, name: &str, made_at: Time) -> bool {
        let name = name.to_ascii_lowercase();
        let newer = format!("made a one-time link for {name}.");
        self.summaries_after(made_at).any(|it| it == newer || adds_or_removes(&it, &name))
    }

    fn link_maker(&self, made_at: Time) -> Option<&str> {
        let mut then = self.0.iter().filter(|(at, ..)| *at == made_at);
        then.find(|(.., it)| it.starts_with("Made a one-time link")).map(|(_, actor, _)| &**actor)
    }

    /// Who made the admin token that had `name` at a time and has since been revoked, and when.
    fn revoked_token_maker(&self, name: &str, time: Time) -> Option<(&str, Time)> {
        let [made, revoked] = ["Made", "Revoked"].map(|it| format!("{it} the admin token {name}."));
        self.0.iter().find(|(at, _, summary)| *at > time && *summary == revoked)?;
        let making = self.0.iter().rfind(|(at, _, summary)| *at < time && *summary == made);
        making.map(|(at, actor, _)| (&**actor, *at))
    }
}

fn adds_or_removes(summary: &str, name: &str) -> bool {
    summary.starts_with(&format!("added the user {name},"))
        || summary == format!("removed the user {name}.")
        || summary.contains(&format!("the user {name} (deleted)"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const AT: fn(i64) -> Time = Time::from_millis;

    fn history(summaries: &[&str]) -> AccessEvents {
        let events = (1..).zip(summaries);
        AccessEvents(events.map(|(at, it)| (AT(at), "root".to_owned(), (*it).to_owned())).collect())
    }

    #[test]
    fn a_maker_is_followed_through_renames_and_not_taken_for_a_later_namesake() {
        let history = history(&[
            "Renamed the user Ada to ada.l.",
            "Added the user ada, as admin.",
            "Removed the user BOB.",
            "Took 1 change from west: the user eve (deleted).",
        ]);
        assert_eq!(history.present_name("Ada", AT(0)).as_deref(), Some("ada.l"));
        assert_eq!(history.present_name("ada", AT(1)), None);
        assert_eq!(history.present_name("ada", AT(2)).as_deref(), Some("ada"));
        assert_eq!(["bob", "eve"].map(|name| history.present_name(name, AT(0))), [None, None]);
    }

    #[test]
    fn a_link_is_outdated_by_a_newer_one_or_by_a_user_of_its_name() {
        let history = history(&[
            "Made a one-time link for bob.",
            "Made a one-time link for Bob.",
            "Removed the user eve.",
        ]);
        assert!(history.has_outdated_link("bob", AT(1)) && history.has_outdated_link("Eve", AT(1)));
        assert!(!history.has_outdated_link("Bob", AT(2)));
        assert_eq!([2, 3].map(|at| history.link_maker(AT(at))), [Some("root"), None]);
    }

    #[test]
    fn a_revoked_token_is_traced_to_its_own_maker() {
        let history = history(&[
            "Made the admin token ci.",
            "Made the viewer token new.",
            "Revoked the admin token ci.",
        ]);
        assert_eq!(history.revoked_token_maker("ci", AT(2)), Some(("root", AT(1))));
        assert_eq!(history.revoked_token_maker("ci", AT(4)), None);
    }
}
