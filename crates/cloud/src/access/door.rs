//! The names by which a server may be reached.

use std::net::IpAddr;

use roost_model::Address;

use crate::Cloud;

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
}
