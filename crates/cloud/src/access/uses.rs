//! Gathers which tokens this server has seen used, for the warning about those that will soon expire.

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;
use roost_state::access::record_token_uses;
use uuid::Uuid;

use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

/// The tokens that have been used since the recorder's last round.
#[derive(Debug, Default)]
pub struct TokenUses(Mutex<BTreeSet<Uuid>>);

impl TokenUses {
    pub fn note(&self, token: Option<Uuid>) {
        self.0.lock().extend(token);
    }
}

worker! {
    TokenUseRecorder { node: Node, uses: TokenUses }
}

impl Work for TokenUseRecorder {
    const JOB: Job =
        Job::new("record-token-uses", "record the use of tokens", Duration::from_secs(2));
    /// The uses that are being written.
    type Memory = BTreeSet<Uuid>;

    async fn round(&self, used: &mut Self::Memory) -> Round {
        used.append(&mut self.uses.0.lock());
        if used.is_empty() {
            return Ok(None);
        }
        let summary = self.node.converge(|draft| record_token_uses(draft, used)).await?;
        used.clear();
        Ok(summary)
    }
}
