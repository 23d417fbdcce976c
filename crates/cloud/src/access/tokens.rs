//! API and agent tokens.

use std::time::Duration;

use roost_model::action::Action;
use roost_model::{
    Caller, EventKind, IssuedToken, NewToken, Page, Paging, Problem, Role, Secret, Time, Token,
};
use roost_store::{Grant, TokenGrant};
use roost_tls::Authority;
use uuid::Uuid;

use super::draw;
use crate::ledger::{Ledger, View};

const AGENT_TOKEN_LIFETIME: Duration = Duration::from_hours(30 * 24);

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
            Grant::Token(token) => Ok(token),
            Grant::SignIn { .. } | Grant::Invitation { .. } => {
                Err(Problem::unauthenticated("That is not a token."))
            }
        }
    }

    pub fn tokens(&self, caller: &Caller, paging: Paging) -> Result<Page<Token>, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        let mut tokens: Vec<_> = self.view().tokens().collect();
        tokens.sort_by_key(|token| std::cmp::Reverse((token.created_at, token.id)));
        Ok(paging.cut(tokens))
    }

    pub async fn create_token(
        &self,
        caller: &Caller,
        new: NewToken,
    ) -> Result<IssuedToken, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        let NewToken { name, role, group, expires_at } = new;
        if group.is_some() && role != Role::Agent {
            return Err(Problem::invalid("Only an agent token has a group."));
        }
        let authority = self.authority().await?.fingerprint().map_err(Problem::unavailable)?;
        self.change_as(&caller.name, |draft| {
            if let Some(past) = expires_at.filter(|end| *end <= draft.now) {
                return Err(Problem::invalid(format!(
                    "The token would have expired already, at {past}."
                )));
            }
            let expires_at =
                expires_at.or((role == Role::Agent).then(|| draft.now + AGENT_TOKEN_LIFETIME));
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
            };
            let details = draft.view.describe_token(&grant, expires_at);
            let token = format!("{}.{authority}", draw().expose()).into();
            draft.grant(&token, Grant::Token(grant), expires_at);
            Ok(IssuedToken { details, token })
        })
        .await
    }

    pub async fn revoke_token(&self, caller: &Caller, id: Uuid) -> Result<(), Problem> {
        Action::ManageAccess.allow(caller.role)?;
        self.change_as(&caller.name, |draft| {
            let token = draft.view.tokens().find(|token| token.id == id);
            let Token { name, role, .. } =
                token.ok_or_else(|| Problem::not_found(format!("There is no token {id}.")))?;
            draft.revoke(|row| matches!(&row.grants, Grant::Token(token) if token.id == id));
            draft.event(EventKind::AccessChanged, format!("Revoked the {role} token {name}."));
            Ok(())
        })
        .await
    }
}

impl View {
    fn tokens(&self) -> impl Iterator<Item = Token> {
        self.credentials.values().filter_map(|row| match &row.grants {
            Grant::Token(token) => Some(self.describe_token(token, row.expires_at)),
            Grant::SignIn { .. } | Grant::Invitation { .. } => None,
        })
    }

    fn describe_token(&self, grant: &TokenGrant, expires_at: Option<Time>) -> Token {
        let TokenGrant { id, name, role, group_id, created_at, created_by } = grant.clone();
        Token {
            id,
            name,
            role,
            group: self.group_name(group_id).cloned(),
            created_at,
            created_by,
            expires_at,
        }
    }
}
