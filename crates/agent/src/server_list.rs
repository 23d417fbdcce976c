//! What an agent knows of its servers.

use roost_link::ListEntry;
use roost_model::{Endpoint, ServerName};
use serde::{Deserialize, Serialize};

/// An agent's failover list, and its place on it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerList {
    pub list: Vec<Listed>,
    /// The server that it is connected to; on disk, the last that it was.
    pub current: Option<ServerName>,
    pub pinned: Option<ServerName>,
}

/// One line of a failover list. A line that was added by hand has no name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listed {
    pub name: Option<ServerName>,
    pub endpoint: Endpoint,
    /// Another way to the same server, which only the cloud can tell of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second_endpoint: Option<Endpoint>,
}

impl From<ListEntry> for Listed {
    fn from(ListEntry { name, endpoint, second_endpoint }: ListEntry) -> Self {
        Self { name: Some(name), endpoint, second_endpoint }
    }
}

impl From<Endpoint> for Listed {
    fn from(endpoint: Endpoint) -> Self {
        Self { name: None, endpoint, second_endpoint: None }
    }
}

impl Listed {
    pub(crate) fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        std::iter::once(&self.endpoint).chain(&self.second_endpoint)
    }
}

impl ServerList {
    pub(crate) fn named(&self, name: &ServerName) -> Option<&Listed> {
        self.list.iter().find(|listed| listed.name.as_ref() == Some(name))
    }

    /// All that is known of the server at an endpoint.
    pub(crate) fn at(&self, endpoint: Endpoint) -> Listed {
        let known = self.list.iter().find(|listed| listed.endpoint == endpoint);
        known.cloned().unwrap_or_else(|| endpoint.into())
    }

    /// The server that an operator means by a name, an `address:port` or a line of the list.
    pub(crate) fn meant_by(&self, given: &str) -> Result<Listed, String> {
        let endpoint = given.parse::<Endpoint>().ok();
        let is_meant = |listed: &&Listed| {
            listed.name.as_ref().is_some_and(|name| *name == given)
                || endpoint.as_ref().is_some_and(|given| {
                    listed.endpoints().any(|it| it.dialled() == given.dialled())
                })
        };
        self.list.iter().find(is_meant).cloned().ok_or_else(|| {
            let known: Vec<_> = self.list.iter().map(Listed::to_string).collect();
            format!("{given} is not on this agent's list, which has: {}", known.join(", "))
        })
    }
}

impl std::fmt::Display for Listed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.name {
            Some(name) => name.fmt(f),
            None => self.endpoint.dialled().fmt(f),
        }
    }
}
