//! `roost peer` and `roost caller`

use anyhow::Result;
use roost_model::{
    CallerName, Peer, PeerName, PeerSpec, PublicKey, Role, Secret, Trust, TrustedCaller,
};

use super::lists::Listing;
use super::named::Named;
use super::output::or_dash;
use crate::flags::values::{role, secret};

#[derive(Debug, clap::Subcommand)]
pub enum PeerCommand {
    /// List the peers, and the state of the link to each
    List(Listing),
    /// Pull changes from another site, which you must trust fully
    Set {
        /// One of its servers
        #[arg(long)]
        url: String,
        /// Its other servers, for when that one is down
        #[arg(long, value_name = "URL,…", value_delimiter = ',')]
        other_urls: Vec<String>,
        /// A token with the role peer that was made at that site, or @FILE; a new peer needs one
        #[arg(long, value_name = "TOKEN", value_parser = secret)]
        peer_token: Option<Secret>,
        #[command(flatten)]
        named: Named<PeerName>,
    },
    /// Stop pulling from a peer
    Delete(Named<PeerName>),
}

#[derive(Debug, clap::Subcommand)]
pub enum CallerCommand {
    /// List the callers that this site trusts
    List(Listing),
    /// Trust a caller, or replace its key and role
    Set {
        /// As `roost key create` printed it
        #[arg(long, value_name = "KEY")]
        public_key: PublicKey,
        /// A viewer may search this site, and the others may also send commands
        #[arg(long, ignore_case = true, value_parser = role(&["admin", "operator", "viewer"]))]
        role: Role,
        #[command(flatten)]
        named: Named<CallerName>,
    },
    /// Stop trusting a caller
    Delete(Named<CallerName>),
}

pub async fn peers(command: PeerCommand) -> Result<()> {
    match command {
        PeerCommand::List(listing) => {
            let row = |it: &Peer| {
                let error = or_dash(it.last_error.as_ref().map(|error| &error.detail));
                [it.name.to_string(), it.link.to_string(), it.url.clone(), error]
            };
            listing.show("peers", ["name", "link", "url", "last error"], row).await
        }
        PeerCommand::Set { url, other_urls, peer_token, named } => {
            let spec = PeerSpec { url, other_urls, token: peer_token };
            named.set(&spec, |it: &Peer| format!("Saved the peer {}.", it.name)).await
        }
        PeerCommand::Delete(named) => named.delete().await,
    }
}

pub async fn callers(command: CallerCommand) -> Result<()> {
    match command {
        CallerCommand::List(listing) => {
            let row = |it: &TrustedCaller| {
                let key = it.public_key.to_string();
                [it.name.to_string(), it.role.to_string(), it.trusted_by.clone(), key]
            };
            listing.show("callers", ["name", "role", "trusted by", "public key"], row).await
        }
        CallerCommand::Set { public_key, role, named } => {
            let say = |it: &TrustedCaller| format!("Saved the caller {}.", it.name);
            named.set(&Trust { public_key, role }, say).await
        }
        CallerCommand::Delete(named) => named.delete().await,
    }
}
