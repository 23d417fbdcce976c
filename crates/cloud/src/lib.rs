//! What a server does: use cases, authorization and background loops.
//!
//! - [`ledger`] keeps a view of the database in memory, and commits changes to it.
//! - `membership` joins the cloud, shows that this server lives, judges the others and moves the lease.
//! - `links` holds this server's agents, records where they are and sends them where they belong.
//! - `work` is what the agents are there for: checks, results, monitors and commands.
//! - `alerts` turns what is wrong into notifications, on the master.
//! - `rehearsal` shows what a change or a failure would do, and runs drills.
//! - `sites` replicates what people author with other clouds.
//! - `federation` answers the callers that this site trusts, and calls other sites for its users.
//! - `operations` are what operators do, `reports` what they read, and `access` who they are.

mod access;
mod alerts;
mod federation;
pub mod ledger;
mod links;
mod membership;
mod operations;
mod rehearsal;
mod reports;
mod saved;
mod settings;
mod sites;
mod trouble;
mod work;

use std::sync::Arc;

pub use roost_federation::Relayed;
use roost_model::{Caller, Problem, ServerName};
use tokio_util::sync::CancellationToken;

pub use self::access::{COMMAND_LINE, SIGN_IN_LIFETIME, SignedIn};
pub use self::alerts::DeliveryHealth;
use self::ledger::{Draft, Ledger, View};
use self::links::{Enrolments, Hub};
pub use self::links::{Greeting, Session};
pub use self::membership::{Expelled, JoinError, Joined};
use self::membership::{Pulses, Vitals};
pub use self::settings::{Settings, Timing};
pub use self::work::Steps;
use self::work::{Inbox, Observations, Storage};

/// One server's part in a cloud.
#[derive(Debug)]
pub struct Cloud {
    settings: Settings,
    ledger: Ledger,
    vitals: Vitals,
    pulses: Pulses,
    hub: Hub,
    enrolments: Enrolments,
    inbox: Inbox,
    storage: Storage,
    unstored_alert: alerts::UnstoredAlert,
    observations: Observations,
    contacts: sites::Contacts,
    sign_in_tries: access::Tries,
    connection_limit: Option<u32>,
    /// Ends the background loops.
    halt: CancellationToken,
}

impl Cloud {
    /// This server's name.
    pub fn name(&self) -> &ServerName {
        &self.settings.name
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    fn view(&self) -> Arc<View> {
        self.ledger.view()
    }

    /// Begins a change that carries what this server has seen of the others.
    async fn begin(&self, actor: &str) -> Result<Draft<'_>, Problem> {
        let mut draft = self.ledger.begin(actor).await?;
        draft.witness = self.pulses.witness(&draft.view);
        Ok(draft)
    }

    /// Makes a change in an operator's name.
    async fn change_for<T>(
        &self,
        caller: &Caller,
        decide: impl FnOnce(&mut Draft) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.begin(&caller.name).await?.conclude(decide).await
    }

    /// Makes a change in this server's own name.
    async fn change<T>(
        &self,
        decide: impl FnOnce(&mut Draft) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.begin(self.name().as_str()).await?.conclude(decide).await
    }

    /// Runs a background loop until this server halts.
    fn spawn<F>(self: &Arc<Self>, task: impl FnOnce(Arc<Self>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        tokio::spawn(self.halt.clone().run_until_cancelled_owned(task(Arc::clone(self))));
    }
}
