//! One-time links, which make a new user or reset a user's password.

use std::time::Duration;

use roost_model::action::Action;
use roost_model::{
    Caller, EventKind, Invitation, IssuedInvitation, NewInvitation, NewUser, Page, Paging,
    PendingInvitation, Problem, Role, Secret, SignIn, Time, UserName, UserPatch,
};
use roost_store::{CredentialRow, Grant, LinkGrant, Owner, SecretHash, UserFields};

use super::{ROOST, SignedIn, password};
use crate::ledger::{Draft, Ledger, View};

pub(super) const LINK_LIFETIME: Duration = Duration::from_hours(24);
const LINK: &str = "one-time link";

impl Ledger {
    /// The links that can still be used, newest first.
    pub fn invitations(
        &self,
        caller: &Caller,
        paging: Paging,
    ) -> Result<Page<PendingInvitation>, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        let view = self.view();
        let is_upheld = |grant: &Grant| matches!(grant, Grant::Invitation(it) if view.upholds(it));
        Ok(paging.cut(view.invitations(self.now(), is_upheld)))
    }

    /// A link that makes a new user.
    pub async fn invite(
        &self,
        caller: &Caller,
        NewInvitation { name, role }: NewInvitation,
    ) -> Result<IssuedInvitation, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        super::users::check_role(role)?;
        self.manage(caller, |draft, owner| {
            if let Some(name) = &name {
                draft.view.check_name_is_free(name).map_err(|taken| {
                    Problem::conflict(format!(
                        "{taken} Choose another name, or reset that user's password instead."
                    ))
                })?;
                if name.as_str().contains('@') {
                    return Err(Problem::of_field("name", "may not hold an @"));
                }
            }
            Ok(draft.offer(LinkGrant { name, ..draft.link(role, owner) }))
        })
        .await
    }

    /// A link whose holder chooses a new password for an existing user.
    pub async fn reset_password(
        &self,
        caller: &Caller,
        name: &UserName,
    ) -> Result<IssuedInvitation, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        self.manage(caller, |draft, owner| {
            let (id, UserFields { name, role, disabled, .. }) = draft.view.user(name)?;
            if disabled {
                return Err(Problem::conflict(format!(
                    "{name} is disabled. Enable them first; if no admin can sign in to do that, \
                     `roost user link` makes a new admin."
                )));
            }
            Ok(draft.offer(LinkGrant {
                name: Some(name),
                user: Some(id),
                ..draft.link(role, owner)
            }))
        })
        .await
    }

    /// A link for the first administrator, as long as the cloud has no user. All such links lapse together.
    pub async fn invite_first_admin(&self) -> Result<Option<IssuedInvitation>, Problem> {
        let has_user = |view: &View| view.objects::<UserFields>().next().is_some();
        if has_user(&self.view()) {
            return Ok(None);
        }
        self.change_as(ROOST, |draft| {
            let link = LinkGrant { first: true, ..draft.link(Role::Admin, Owner::default()) };
            Ok((!has_user(&draft.view)).then(|| draft.issue_link(link)))
        })
        .await
    }

    /// Revokes the link that has `key` as its id or as its secret.
    pub async fn revoke_invitation(&self, caller: &Caller, key: &Secret) -> Result<(), Problem> {
        Action::ManageAccess.allow(caller.role)?;
        let id = key.expose().parse().unwrap_or_else(|_| SecretHash::of(key).id());
        self.manage(caller, |draft, _| {
            let found =
                draft.view.invitations(draft.now, |_| true).into_iter().find(|it| it.id == id);
            let PendingInvitation { invitation, .. } = found.ok_or_else(|| {
                Problem::not_found("There is no such one-time link. It may have been used already.")
            })?;
            draft.revoke(|row| row.secret_hash.id() == id);
            draft.event(EventKind::AccessChanged, format!("Revoked the {invitation}."));
            Ok(())
        })
        .await
    }

    pub async fn invitation(&self, secret: &Secret) -> Result<Invitation, Problem> {
        let row = self.grant(secret, LINK).await.map_err(lapsed)?;
        self.view().usable(&row).map(|(invitation, _)| invitation)
    }

    /// Uses a one-time link up: sets the user's password, and signs them in.
    pub async fn accept_invitation(
        &self,
        secret: &Secret,
        SignIn { name, password }: SignIn,
    ) -> Result<SignedIn, Problem> {
        let name = match self.invitation(secret).await?.name {
            Some(invited) if is_same(&invited, &name) => invited,
            Some(invited) => {
                return Err(Problem::invalid(format!("This link is for the user {invited}.")));
            }
            None => self.view().check_name_is_free(&name).map(|()| name)?,
        };
        let (hash, password_hash) = (SecretHash::of(secret), password::hash(&password).await?);
        self.change_as(name.as_str(), |draft| {
            let row = draft.view.credential(hash, draft.now, LINK).map_err(lapsed)?;
            let (_, &LinkGrant { role, user, .. }) = draft.view.usable(row)?;
            draft.revoke(|row| row.secret_hash == hash);
            let user = match user {
                Some(id) => draft.update_user(id, &UserPatch::default(), Some(password_hash)),
                None => {
                    draft.add_user(&NewUser { name: name.clone(), role, password }, password_hash)
                }
            };
            draft.sign_in(user?.id)
        })
        .await
    }
}

impl View {
    /// The links that `pick` picks and that have not expired, newest first.
    pub(super) fn invitations(
        &self,
        now: Time,
        pick: impl Fn(&Grant) -> bool,
    ) -> Vec<PendingInvitation> {
        let picked = self.credentials.values().filter(|row| pick(&row.grants));
        let mut links = Vec::from_iter(picked.filter_map(|row| {
            let (link, expires_at) = as_link(row).filter(|(_, end)| *end > now)?;
            Some(PendingInvitation {
                id: row.secret_hash.id(),
                invitation: self.describe_link(link, expires_at),
                created_at: expires_at - LINK_LIFETIME,
                created_by: link.created_by.clone(),
            })
        }));
        links.sort_by_key(|link| std::cmp::Reverse((link.created_at, link.id)));
        links
    }

    fn usable<'a>(&self, row: &'a CredentialRow) -> Result<(Invitation, &'a LinkGrant), Problem> {
        match as_link(row) {
            Some((link, end)) if self.upholds(link) => Ok((self.describe_link(link, end), link)),
            Some(_) => Err(Problem::not_found(
                "This one-time link is no longer valid. Ask an admin for a new one.",
            )),
            None => Err(Problem::not_found("That is not a one-time link.")),
        }
    }

    fn describe_link(&self, link: &LinkGrant, expires_at: Time) -> Invitation {
        let present = link.user.and_then(|id| self.object::<UserFields>(id));
        let name = present.map(|user| user.name).or_else(|| link.name.clone());
        Invitation { name, role: link.role, expires_at, resets_password: link.user.is_some() }
    }
}

impl Draft<'_> {
    /// A link for a new user who chooses their own name.
    fn link(&self, role: Role, owner: Owner) -> LinkGrant {
        let (created_by, owner) = (self.actor.clone(), Some(owner));
        LinkGrant { name: None, role, user: None, first: false, created_by, owner }
    }

    /// Issues a link in the place of any earlier one for the same person, and records that.
    fn offer(&mut self, link: LinkGrant) -> IssuedInvitation {
        let is_replaced = |earlier: &LinkGrant| match (link.user, &link.name) {
            (Some(_), _) => earlier.user == link.user,
            (None, name) => name.as_ref().is_some_and(|name| invites(earlier, name)),
        };
        self.end(
            "A newer link was made.",
            |it| matches!(it, Grant::Invitation(it) if is_replaced(it)),
        );
        let issued = self.issue_link(link);
        self.event(EventKind::AccessChanged, format!("Made a {}.", issued.invitation));
        issued
    }

    fn issue_link(&mut self, link: LinkGrant) -> IssuedInvitation {
        let invitation = self.view.describe_link(&link, self.now + LINK_LIFETIME);
        let secret = self.issue(Grant::Invitation(link), Some(invitation.expires_at));
        let (id, path) = (SecretHash::of(&secret).id(), format!("/welcome/{}", secret.expose()));
        IssuedInvitation { id, invitation, path }
    }
}

/// Whether a link would make a new user of this name.
pub(super) fn invites(link: &LinkGrant, name: &UserName) -> bool {
    link.user.is_none() && link.name.as_ref().is_some_and(|invited| is_same(invited, name))
}

fn is_same(one: &UserName, other: &UserName) -> bool {
    one.as_str().eq_ignore_ascii_case(other.as_str())
}

/// The link, and when it expires.
pub(super) fn as_link(row: &CredentialRow) -> Option<(&LinkGrant, Time)> {
    match &row.grants {
        Grant::Invitation(link) => Some((link, row.expires_at?)),
        Grant::Token(_) | Grant::SignIn { .. } => None,
    }
}

/// A link that will not do is a missing page, not a reason to sign in.
fn lapsed(problem: Problem) -> Problem {
    match problem.status {
        401 => Problem::not_found(format!("{problem} `roost user link` makes a new one.")),
        _ => problem,
    }
}
