//! What a server checks before it looks at who is asking: by which name it was reached, and how often.

use std::net::IpAddr;

use roost_model::words::span;
use roost_model::{Address, Problem, SignIn};

use super::SignedIn;
use crate::Cloud;

/// How many wrong passwords in a minute one address may try: for one name, and for all together.
const MOST_FOR_A_NAME: u32 = 10;
const MOST_IN_ALL: u32 = 100;

impl Cloud {
    /// The names that lead to this server, which its own certificate lists.
    pub fn own_names(&self) -> Vec<String> {
        let edited = self.view().servers.get(self.name()).map(|own| own.endpoint.address.clone());
        let given =
            self.settings.console_hosts.iter().chain([&self.settings.endpoint.address]).cloned();
        let names = given.chain(edited).chain(self.settings.host.parse::<Address>());
        let mut names: Vec<_> = names
            .map(|name| name.to_string())
            .chain(["localhost", "127.0.0.1"].map(Into::into))
            .collect();
        names.sort();
        names.dedup();
        names
    }

    /// Whether a browser may reach this server as `host`. Anyone can point a name of their own at it; nobody
    /// can do that with an IP address.
    pub fn answers_to(&self, host: &Address) -> bool {
        host.as_str().parse::<IpAddr>().is_ok()
            || self.own_names().iter().any(|name| name == host.as_str())
            || self.view().endpoints().any(|(_, endpoint)| endpoint.address == *host)
    }

    /// A try counts from its start, so that many at once get no further than many in a row.
    pub async fn sign_in(&self, from: IpAddr, sign_in: SignIn) -> Result<SignedIn, Problem> {
        let name = sign_in.name.as_str().to_ascii_lowercase();
        let limits = [((from, Some(name)), MOST_FOR_A_NAME), ((from, None), MOST_IN_ALL)];
        self.sign_in_tries.lock().admit(&limits, self.vitals.uptime()).map_err(|wait| {
            let wait = span(std::time::Duration::from_secs(wait.as_secs() + 1));
            Problem::new(
                429,
                "too-many-tries",
                "Too many tries",
                format!("There have been too many wrong passwords. Try again in {wait}."),
            )
        })?;
        let outcome = self.ledger.sign_in(sign_in).await;
        if !matches!(outcome, Err(Problem { status: 401, .. })) {
            self.sign_in_tries.lock().refund(&limits);
        }
        outcome
    }
}
