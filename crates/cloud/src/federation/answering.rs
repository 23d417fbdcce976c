//! Answers the requests that brokers hand in. A broker vouches for nothing: all authority comes from
//! the caller's signature and this site's own list.

use std::sync::Arc;

use futures::stream::{self, StreamExt};
use roost_federation::{Ask, BATCH, Relayed, Request};
use roost_model::{
    AnswerStep, Audience, BrokerName, Caller, NewCommand, Overview, Paging, Problem, SiteSummary,
    Status, action::Action,
};
use roost_store::NonceRow;

use crate::Cloud;
use crate::work::{Dispatch, Steps};

impl Cloud {
    pub async fn answer_caller(self: &Arc<Self>, relayed: Relayed) -> Result<Steps, Problem> {
        let (caller, ask) = self.admit(&relayed).await.inspect_err(|problem| {
            tracing::warn!("refused a request through the broker {}: {problem}", relayed.broker);
        })?;
        Action::Read.allow(caller.role)?;
        let answer = match ask {
            Ask::Command { command, batch, batches } => {
                return self.obey(&caller, &command, (batch, batches), relayed.broker).await;
            }
            Ask::Summary => AnswerStep::Summary(Box::new(self.site_summary().await)),
            Ask::Search(query) => {
                let view = self.view();
                AnswerStep::Found(
                    Paging::default().cut(self.search(&view, &query)?).map(|it| it.placement()),
                )
            }
        };
        Ok(stream::iter([answer, AnswerStep::Done]).boxed())
    }

    /// Who is asking, if the request is theirs, meant for here and now, and new.
    async fn admit(&self, relayed: &Relayed) -> Result<(Caller, Ask), Problem> {
        let (store, key) = (self.ledger.store(), &relayed.signed.key);
        let Request { network, nonce, expires_at, user, ask, .. } =
            relayed.open(self.ledger.now())?;
        let trusted = store.caller_with(key).await?.ok_or_else(|| {
            Problem::forbidden(format!(
                "This site does not trust the key {key}; an admin there can add it."
            ))
        })?;
        if let Some(own) = self.settings.network.as_ref().filter(|own| **own != network) {
            return Err(Problem::forbidden(format!(
                "The request is for {network}, and this is {own}."
            )));
        }
        if !store.spend(NonceRow { nonce, expires_at }).await? {
            return Err(Problem::forbidden("The request is a replay: its nonce has been used."));
        }
        let (name, role) = match user {
            Some(user) => {
                (format!("{} via {}", user.name, trusted.name), user.role.min(trusted.role))
            }
            None => (trusted.name.to_string(), trusted.role),
        };
        Ok((Caller { name, role, user: None, token: None }, ask))
    }

    async fn obey(
        self: &Arc<Self>,
        caller: &Caller,
        command: &NewCommand,
        (batch, batches): (u32, u32),
        broker: BrokerName,
    ) -> Result<Steps, Problem> {
        if matches!(&command.to, Audience::Agents(names) if names.len() > BATCH) {
            return Err(Problem::invalid(format!("A batch names at most {BATCH} agents.")));
        }
        let mut dispatch = Dispatch { batch, broker: Some(broker), ..Dispatch::of(command)? };
        if batches > 1 {
            dispatch.audience = format!("agents named in {batches} batches");
        }
        let pick = |view: &_| self.pick(view, &command.instruction, &command.to);
        Ok(self.follow(self.dispatch(caller, dispatch, pick).await?.as_slice()))
    }

    async fn site_summary(&self) -> SiteSummary {
        let Overview { severity, headline, servers, agents, .. } = self.overview().await;
        let Status { master, alert_count, served_by, .. } = self.status();
        let view = self.view();
        let endpoint =
            view.server(&served_by).map_or(&self.settings.endpoint, |own| &own.endpoint).clone();
        SiteSummary {
            severity,
            headline,
            servers,
            master,
            agents,
            alert_count,
            served_by,
            endpoint,
        }
    }
}
