//! What the commands share that list, set and delete one kind of named thing, as `roost window` does.

use std::fmt::Display;
use std::str::FromStr;

use anyhow::Result;
use roost_client::Method;
use roost_model::{
    BadName, CallerName, DestinationName, Outcome, PeerName, RuleName, SecretName, WindowName,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::output::Api;

/// The name of a thing that the API keeps at `ROUTE/NAME`.
pub trait Name: FromStr<Err = BadName> + Display + Clone + Send + Sync + 'static {
    const ROUTE: &'static str;
}

macro_rules! routes {
    ($($name:ty = $route:literal,)+) => {
        $(impl Name for $name {
            const ROUTE: &'static str = $route;
        })+
    };
}

routes! {
    CallerName = "callers",
    DestinationName = "destinations",
    PeerName = "peers",
    RuleName = "rules",
    SecretName = "secrets",
    WindowName = "windows",
}

#[derive(Debug, clap::Args)]
pub struct Named<N: Name> {
    /// Its name
    name: N,
    #[command(flatten)]
    pub api: Api,
}

impl<N: Name> Named<N> {
    pub fn path(&self) -> String {
        format!("{}/{}", N::ROUTE, self.name)
    }

    /// Creates or replaces it, and prints what `say` makes of the answer.
    pub async fn set<T: Serialize + DeserializeOwned>(
        &self,
        spec: &impl Serialize,
        say: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        let saved: T = self.api.client()?.send(Method::PUT, &self.path(), spec).await?;
        self.api.show(&saved, |saved| vec![say(saved)])
    }

    pub async fn delete(&self) -> Result<()> {
        let outcome: Outcome = self.api.client()?.send(Method::DELETE, &self.path(), &()).await?;
        self.api.show(&outcome, |outcome| vec![outcome.summary.clone()])
    }
}
