//! Counts what comes of a command. A retry brings replies again; each is counted once.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use roost_model::{
    AgentName, AnswerStep, Audience, BrokerName, CarriedReply, Missing, NetworkName,
    NetworkOutcome, Roundup, millis,
};
use uuid::Uuid;

/// Something to show while a command is under way.
#[derive(Debug, Clone, Copy)]
pub enum News<'a> {
    /// This many more agents have been asked.
    Asked(usize),
    Reply(&'a CarriedReply),
    /// A network has no more to say.
    Over(&'a NetworkOutcome),
}

/// The account of one command in one network, or inside one cloud.
pub struct Tally<'a> {
    outcome: NetworkOutcome,
    began: Instant,
    accepted_batches: BTreeSet<u32>,
    replies: BTreeMap<AgentName, CarriedReply>,
    silent: BTreeSet<AgentName>,
    tell: &'a (dyn Fn(News) + Sync),
}

impl<'a> Tally<'a> {
    pub fn new(network: Option<NetworkName>, tell: &'a (dyn Fn(News) + Sync)) -> Self {
        Self {
            outcome: NetworkOutcome { network, ..NetworkOutcome::default() },
            began: Instant::now(),
            accepted_batches: BTreeSet::new(),
            replies: BTreeMap::new(),
            silent: BTreeSet::new(),
            tell,
        }
    }

    pub fn hear(&mut self, batch: u32, broker: Option<&BrokerName>, step: AnswerStep) {
        match step {
            AnswerStep::Accepted(agents) if self.accepted_batches.insert(batch) => {
                self.outcome.asked += agents;
                (self.tell)(News::Asked(agents));
            }
            AnswerStep::Replies(replies) => {
                for reply in replies {
                    let Some(agent) = reply.agent.clone() else { continue };
                    if let Entry::Vacant(place) = self.replies.entry(agent) {
                        let (network, broker) = (self.outcome.network.clone(), broker.cloned());
                        (self.tell)(News::Reply(place.insert(CarriedReply {
                            network,
                            broker,
                            reply,
                        })));
                    }
                }
            }
            AnswerStep::Silent(agents) => self.silent.extend(agents),
            _ => {}
        }
    }

    /// Closes the account. A `failure` is why the network's answer is not whole.
    pub fn close(&mut self, retries: u32, failure: Option<String>) {
        self.silent.retain(|agent| !self.replies.contains_key(agent));
        self.outcome = NetworkOutcome {
            answered: self.replies.len(),
            elapsed_ms: millis(self.began.elapsed()),
            retries,
            failure,
            ..self.outcome.clone()
        };
        (self.tell)(News::Over(&self.outcome));
    }

    /// Puts closed accounts together.
    pub fn round_up(id: Uuid, to: &Audience, tallies: Vec<Self>) -> Roundup {
        let missing = |network: &Option<NetworkName>, agent, reason: &str| Missing {
            network: network.clone(),
            agent,
            reason: reason.to_owned(),
        };
        let is_unheard_of = |name: &&AgentName| {
            !tallies.iter().any(|it| it.replies.contains_key(*name) || it.silent.contains(*name))
        };
        let unheard_of: Vec<_> = match to {
            Audience::Agents(names) => names.iter().filter(is_unheard_of).cloned().collect(),
            Audience::All | Audience::Query(_) => Vec::new(),
        };

        // A network that refused, or could not be reached, has not said that it lacks them.
        let why_unheard_of = match tallies.iter().any(|it| it.outcome.failure.is_none()) {
            true => "not found in any network that answered",
            false => "did not answer",
        };

        let mut all =
            Roundup { id, networks: Vec::new(), replies: Vec::new(), missing: Vec::new() };
        for Self { outcome, replies, silent, .. } in tallies {
            let network = &outcome.network;
            all.missing.extend(outcome.failure.iter().map(|why| missing(network, None, why)));
            all.missing
                .extend(silent.into_iter().map(|it| missing(network, Some(it), "did not answer")));
            all.replies.extend(replies.into_values());
            all.networks.push(outcome);
        }
        let unknown = |name| missing(&None, Some(name), why_unheard_of);
        all.missing.extend(unheard_of.into_iter().map(unknown));
        all
    }
}

#[cfg(test)]
mod tests {
    use roost_model::{CheckStatus, Observation, Reply};

    use super::*;

    fn name(name: &str) -> AgentName {
        name.parse().unwrap()
    }

    fn replies(agents: &[&str]) -> AnswerStep {
        let reply = |agent: &&str| Reply {
            agent: Some(name(agent)),
            server: "a".parse().unwrap(),
            latency_ms: 1,
            observation: Observation::new(CheckStatus::Ok, "pong"),
            facts: None,
        };
        AnswerStep::Replies(agents.iter().map(reply).collect())
    }

    #[test]
    fn a_refusal_does_not_make_an_agent_unknown() {
        let mut tally = Tally::new("london".parse().ok(), &|_| {});
        tally.close(0, Some("This site does not trust the key.".to_owned()));
        let all =
            Tally::round_up(Uuid::nil(), &Audience::Agents([name("web")].into()), vec![tally]);
        let reasons: Vec<_> = all.missing.iter().map(|it| it.reason.as_str()).collect();
        assert_eq!(reasons, ["This site does not trust the key.", "did not answer"]);
    }

    #[test]
    fn a_retry_adds_only_what_is_new() {
        let mut tally = Tally::new("london".parse().ok(), &|_| {});
        for step in [
            AnswerStep::Accepted(3),
            replies(&["one"]),
            AnswerStep::Silent(vec![name("late"), name("mute")]),
            AnswerStep::Accepted(3),
            replies(&["one", "late"]),
        ] {
            tally.hear(0, None, step);
        }
        tally.close(1, None);

        let to = Audience::Agents(["one", "late", "mute", "typo"].map(name).into());
        let Roundup { networks, replies, missing, .. } =
            Tally::round_up(Uuid::nil(), &to, vec![tally]);
        assert_eq!((networks[0].asked, networks[0].answered, replies.len()), (3, 2, 2));
        let missing: Vec<_> =
            missing.into_iter().map(|it| (it.network.is_some(), it.agent)).collect();
        assert_eq!(missing, [(true, Some(name("mute"))), (false, Some(name("typo")))]);
    }
}
