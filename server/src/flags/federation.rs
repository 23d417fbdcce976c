//! The flags by which brokers and callers reach NATS.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use roost_federation::{Caller, Key, Nats};
use roost_model::{NetworkName, Secret};

use super::values::secret;

#[derive(Debug, clap::Args)]
pub struct NatsFlags {
    /// Nodes of the NATS cluster: nats://HOST:4222, or tls://; USER:PASSWORD@ or TOKEN@ may precede the host
    ///
    /// Use ROOST_NATS to keep credentials out of the process list. In a password or a token, write / as %2F, ? as
    /// %3F, # as %23 and a comma as %2C. All nodes are shown the same credentials, so only one URL needs them. A
    /// broker or a command stops if NATS refuses them, while a server logs the refusal and keeps trying.
    #[arg(long, value_name = "URL,…", value_delimiter = ',', value_parser = secret, help_heading = HEADING)]
    nats: Vec<Secret>,
    /// A NATS credentials file
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    nats_creds: Option<PathBuf>,
    /// The authority that signed the NATS nodes' certificates [default: the system's]
    ///
    /// With this flag, every connection to NATS must use TLS.
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    nats_ca: Option<PathBuf>,
    /// A certificate to show to NATS
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    nats_cert: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    nats_key: Option<PathBuf>,
}

pub const HEADING: &str = "Federation";

impl NatsFlags {
    pub fn settings(&self) -> Result<Nats> {
        ensure!(!self.nats.is_empty(), "give a NATS URL, with --nats or ROOST_NATS");
        let identity = match (self.nats_cert.clone(), self.nats_key.clone()) {
            (Some(_), None) | (None, Some(_)) => {
                bail!("give both --nats-cert and --nats-key, or neither")
            }
            (certificate, key) => certificate.zip(key),
        };
        Ok(Nats {
            urls: self.nats.clone(),
            credentials: self.nats_creds.clone(),
            authority: self.nats_ca.clone(),
            identity,
        })
    }
}

/// What makes a command or a server a caller of other sites.
#[derive(Debug, clap::Args)]
pub struct Calling {
    /// The networks to call through NATS
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', help_heading = HEADING)]
    networks: Vec<NetworkName>,
    /// The caller's private key, from `roost key create`
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    key: Option<PathBuf>,
    #[command(flatten)]
    nats: NatsFlags,
}

impl Calling {
    /// A caller that is connected, if any network is named.
    pub async fn connect(&self) -> Result<Option<Caller>> {
        let Some((nats, key)) = self.parts()? else { return Ok(None) };
        Ok(Some(Caller::new(nats.connect("roost caller").await?, key, self.networks.clone())))
    }

    /// The same for a server, which must work in full while NATS is away.
    pub async fn connect_in_background(&self, name: &str) -> Result<Option<Caller>> {
        let Some((nats, key)) = self.parts()? else { return Ok(None) };
        Ok(Some(Caller::new(nats.connect_in_background(name).await?, key, self.networks.clone())))
    }

    fn parts(&self) -> Result<Option<(Nats, Key)>> {
        if self.networks.is_empty() {
            return Ok(None);
        }
        let nats = self.nats.settings()?;
        let key = self.key.as_ref().context("give the caller's key, with --key or ROOST_KEY")?;
        Ok(Some((nats, Key::read(key)?)))
    }
}
