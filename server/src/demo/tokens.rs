//! Makes the demo's tokens the way `roost token create` does.

use anyhow::Result;
use roost_cloud::Journal;
use roost_cloud::access::{issue_token, manage};
use roost_model::{Caller, GroupName, NewToken, Role, Secret};
use roost_state::access::{describe_tokens, revoke_token};

use crate::commands::access::administrator;

/// The name of the demo's tokens, and so the actor of all that is done in it.
const NAME: &str = "demo";

pub struct Tokens {
    pub journal: Journal,
    caller: Caller,
}

impl Tokens {
    /// Revokes the tokens of earlier runs, whose secrets went with those processes.
    pub async fn replacing_old(journal: Journal) -> Result<Self> {
        let caller = administrator(NAME);
        for token in describe_tokens(&journal.state(), |_| true) {
            if token.name == NAME && token.created_by == NAME {
                manage(&journal, &caller, |draft| revoke_token(draft, &caller, token.id)).await?;
            }
        }
        Ok(Self { journal, caller })
    }

    /// An earlier run may have renamed or deleted the group; its agents then start in none.
    pub async fn for_agents_of(&self, group: &GroupName) -> Result<Secret> {
        match self.issue(Role::Agent, Some(group.clone())).await {
            Ok(token) => Ok(token),
            Err(_) => self.issue(Role::Agent, None).await,
        }
    }

    pub async fn issue(&self, role: Role, group: Option<GroupName>) -> Result<Secret> {
        let new = NewToken { group, ..NewToken::new(NAME.parse()?, role) };
        Ok(issue_token(&self.journal, &self.caller, new).await?.token)
    }
}
