//! Makes the demo's tokens the way `roost token create` does.

use std::time::Duration;

use anyhow::Result;
use roost_cloud::Journal;
use roost_cloud::access::{issue_token, manage};
use roost_model::{Caller, GroupName, NewToken, Role, Secret, millis};
use roost_state::access::{describe_tokens, revoke_token};

use crate::commands::access::administrator;

/// The name of the demo's tokens, and so the actor of all that is done in it.
const NAME: &str = "demo";

/// The rule of a group, which is also the label that meets it.
pub fn rule_of(group: &GroupName) -> String {
    format!("dc={group}")
}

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

    /// The agents of a group that goes `by_rule` get the label that its rule asks for, in place of the group. An
    /// earlier run may have renamed or deleted the group; its agents then start in none.
    pub async fn for_agents_of(
        &self,
        group: &GroupName,
        by_rule: bool,
        ephemeral: Option<Duration>,
    ) -> Result<Secret> {
        let mut new = NewToken {
            ephemeral_ms: ephemeral.map(millis),
            ..NewToken::new(NAME.parse()?, Role::Agent)
        };
        self.journal.catch_up().await?;
        if by_rule {
            new.labels = rule_of(group).parse()?;
        } else if self.journal.state().group(group).is_ok() {
            new.group = Some(group.clone());
        }
        Ok(issue_token(&self.journal, &self.caller, new).await?.token)
    }

    pub async fn issue(&self, role: Role) -> Result<Secret> {
        let new = NewToken::new(NAME.parse()?, role);
        Ok(issue_token(&self.journal, &self.caller, new).await?.token)
    }
}
