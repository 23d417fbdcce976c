//! Asks the provider about itself now and then. Only a server knows its settings, so `roost doctor` goes by this.

use std::time::Duration;

use roost_model::Worker;

use super::provider::Provider;
use crate::supervisor::{Job, NOTHING_YET, Round, Work, worker};

/// The worker's name. Only a server with single sign-on runs it.
pub const PROVIDER_CHECK: &str = "check-provider";

/// Whether this worker has reported the end of its first check.
pub fn has_checked(checker: &Worker) -> bool {
    checker.summary != NOTHING_YET
}

worker! {
    ProviderChecker { provider: Provider }
}

impl Work for ProviderChecker {
    /// Reads the identity provider's endpoints and keys, for `roost doctor` to report. It runs only on a server with
    /// single sign-on. It does not test the client's id and secret, which only a sign-in can do.
    const JOB: Job = Job::new(PROVIDER_CHECK, "use the identity provider", Duration::from_mins(1));
    type Memory = ();

    async fn round(&self, (): &mut ()) -> Round {
        let issuer = &self.provider.settings.issuer;
        self.provider.check().await.map_err(|cause| format!("{issuer}: {cause}"))?;
        Ok(Some(format!("It read the endpoints and keys of {issuer}.")))
    }
}
