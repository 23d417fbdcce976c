//! API and agent tokens.

use std::time::Duration;

use roost_model::action::Action;
use roost_model::{
    Caller, Dependents, EventKind, IssuedToken, NewToken, Page, Paging, Problem, Role, Secret,
    Time, Token,
};
use roost_store::{Grant, Owner, TokenGrant, UserFields};
use roost_tls::Authority;
use uuid::Uuid;

use super::draw;
use super::owners::is_made_with;
use crate::ledger::{Ledger, View};

const AGENT_TOKEN_LIFETIME: Duration = Duration::from_hours(30 * 24);
const TOKEN_LIFETIME: Duration = Duration::from_hours(90 * 24);

impl Ledger {
    /// The cloud's own certificate authority, which is made when it is first wanted.
    pub async fn authority(&self) -> Result<Authority, Problem> {
        let row = match self.store().authority().await? {
            Some(row) => row,
            None => {
                let name = format!("Roost cloud {}", self.view().cloud.id);
                let Authority { certificate, key } =
                    Authority::create(&name).map_err(Problem::unavailable)?;
                self.store().found_authority(certificate, key.expose().to_owned()).await?
            }
        };
        Ok(Authority { certificate: row.certificate, key: row.private_key.into() })
    }

    pub(crate) async fn token(&self, secret: &Secret) -> Result<TokenGrant, Problem> {
        match self.grant(secret, "token").await?.grants {
            Grant::Token(token) => Ok(TokenGrant { role: self.view().role_of(&token)?, ..token }),
            Grant::SignIn { .. } | Grant::Invitation(_) => {
                Err(Problem::unauthenticated("That is not a token."))
            }
        }
    }

    pub fn tokens(&self, caller: &Caller, paging: Paging) -> Result<Page<Token>, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        Ok(paging.cut(self.view().tokens(|_| true)))
    }

    pub async fn create_token(
        &self,
        caller: &Caller,
        new: NewToken,
    ) -> Result<IssuedToken, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        let NewToken { name, role, group, expires_at, never_expires, cloud_owned } = new;
        if group.is_some() && role != Role::Agent {
            return Err(Problem::invalid("Only an agent token has a group."));
        }
        if never_expires && expires_at.is_some() {
            return Err(Problem::invalid("Give either expires_at or never_expires, not both."));
        }
        let authority = self.authority().await?.fingerprint().map_err(Problem::unavailable)?;
        self.manage(caller, |draft, owner| {
            if let Some(past) = expires_at.filter(|end| *end <= draft.now) {
                return Err(Problem::invalid(format!(
                    "The token would have expired already, at {past}."
                )));
            }
            let lifetime = if role == Role::Agent { AGENT_TOKEN_LIFETIME } else { TOKEN_LIFETIME };
            let expires_at = expires_at.or((!never_expires).then(|| draft.now + lifetime));
            let group_id = group
                .as_ref()
                .map(|name| draft.view.group(name))
                .transpose()?
                .map(|group| group.id);
            draft.event(EventKind::AccessChanged, format!("Made the {role} token {name}."));
            let grant = TokenGrant {
                id: Uuid::new_v4(),
                name,
                role,
                group_id,
                created_at: draft.now,
                created_by: caller.name.clone(),
                owner: Some(if cloud_owned { Owner::default() } else { owner }),
            };
            let details = draft.view.describe_token(&grant, expires_at);
            let token = format!("{}.{authority}", draw().expose()).into();
            draft.grant(&token, Grant::Token(grant), expires_at);
            Ok(IssuedToken { details, token })
        })
        .await
    }

    /// What would end if the caller revoked a token.
    pub fn token_dependents(&self, caller: &Caller, id: Uuid) -> Result<Dependents, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        let view = self.view();
        view.token(id)?;
        Ok(view.dependents(self.now(), view.ends_with_token(id, caller)))
    }

    pub async fn revoke_token(&self, caller: &Caller, id: Uuid) -> Result<Dependents, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        self.manage(caller, |draft, _| {
            let TokenGrant { name, role, .. } = draft.view.token(id)?.clone();
            draft.event(EventKind::AccessChanged, format!("Revoked the {role} token {name}."));
            let is_doomed = draft.view.ends_with_token(id, caller);
            let ended = draft.end(&format!("The token {name} was their maker."), is_doomed);
            draft.revoke(|row| matches!(&row.grants, Grant::Token(token) if token.id == id));
            Ok(ended)
        })
        .await
    }
}

impl View {
    pub(super) fn token(&self, id: Uuid) -> Result<&TokenGrant, Problem> {
        let found = self.credentials.values().find_map(|row| match &row.grants {
            Grant::Token(token) if token.id == id => Some(token),
            _ => None,
        });
        found.ok_or_else(|| Problem::not_found(format!("There is no token {id}.")))
    }

    /// The tokens that `pick` picks, newest first.
    pub(super) fn tokens(&self, pick: impl Fn(&Grant) -> bool) -> Vec<Token> {
        let picked = self.credentials.values().filter(|row| pick(&row.grants));
        let mut tokens = Vec::from_iter(picked.filter_map(|row| match &row.grants {
            Grant::Token(token) => Some(self.describe_token(token, row.expires_at)),
            Grant::SignIn { .. } | Grant::Invitation(_) => None,
        }));
        tokens.sort_by_key(|token| std::cmp::Reverse((token.created_at, token.id)));
        tokens
    }

    /// Picks what a token has made, since a leaked token may have made more. A script that replaces its own
    /// token revokes the old one with the old or the new, and then nothing else ends.
    fn ends_with_token(&self, id: Uuid, by: &Caller) -> impl Fn(&Grant) -> bool + use<> {
        let is_replacement = self.as_owner(by).is_ok_and(|owner| owner.tokens.contains(&id));
        move |grant| !is_replacement && is_made_with(grant, id)
    }

    fn describe_token(&self, grant: &TokenGrant, expires_at: Option<Time>) -> Token {
        let TokenGrant { id, name, role, group_id, created_at, created_by, owner } = grant.clone();
        let (Owner { user, tokens }, role_now) = (owner.unwrap_or_default(), self.role_of(grant));
        Token {
            id,
            name,
            role,
            group: self.group_name(group_id).cloned(),
            created_at,
            created_by,
            expires_at,
            owner: user.and_then(|id| self.object::<UserFields>(id)).map(|user| user.name),
            parent: tokens.last().and_then(|id| Some(self.token(*id).ok()?.name.clone())),
            suspended: role_now.is_err(),
            limited_to: role_now.ok().filter(|now| *now != role),
        }
    }
}
