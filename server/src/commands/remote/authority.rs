//! `roost authority-rotation`

use anyhow::Result;
use roost_client::Method;
use roost_model::{AgentBehind, Authorities, AuthorityCertificate, Outcome, Token};

use super::lists::Listing;
use super::output::{Api, or_dash, table};

#[derive(Debug, clap::Subcommand)]
pub enum RotationCommand {
    /// Show the authorities, and how the rotation stands
    Show(Api),
    /// Make the next authority, and have agents trust both
    Begin(Api),
    /// List the agents that have not learned the newest authority
    Agents(Listing),
    /// Have servers use the next authority, and delete the current key; first give browsers and proxies the new certificate
    Retire(Api),
    /// List the tokens that name an earlier authority
    Tokens(Listing),
    /// Have servers stop showing the retired authorities
    Forget {
        /// Do it even if agents or tokens depend on them
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        api: Api,
    },
    /// Delete the next authority, and keep the current one
    Cancel(Api),
}

pub async fn run(command: RotationCommand) -> Result<()> {
    match command {
        RotationCommand::Show(api) => show(&api).await,
        RotationCommand::Begin(api) => step(&api, Method::POST, "rotation").await,
        RotationCommand::Cancel(api) => step(&api, Method::DELETE, "rotation").await,
        RotationCommand::Retire(api) => step(&api, Method::POST, "retirement").await,
        RotationCommand::Forget { force, api } => {
            step(&api, Method::DELETE, &format!("retired?force={force}")).await
        }
        RotationCommand::Agents(listing) => {
            let row = |it: &AgentBehind| {
                [
                    it.name.to_string(),
                    it.version.clone(),
                    (if it.connected { "connected" } else { "disconnected" }).to_owned(),
                    it.since.to_string(),
                    it.remedy.clone(),
                ]
            };
            let titles = ["name", "version", "link", "since", "remedy"];
            listing.show("authority/agents", titles, row).await
        }
        RotationCommand::Tokens(listing) => {
            let row = |it: &Token| {
                [
                    it.id.to_string(),
                    it.name.to_string(),
                    it.role.to_string(),
                    or_dash(it.owner.as_ref()),
                    or_dash(it.expires_at),
                ]
            };
            listing.show("authority/tokens", ["id", "name", "role", "owner", "expires"], row).await
        }
    }
}

async fn step(api: &Api, method: Method, path: &str) -> Result<()> {
    let outcome: Outcome = api.client()?.send(method, &format!("authority/{path}"), &()).await?;
    api.show(&outcome, |outcome| vec![outcome.summary.clone()])
}

async fn show(api: &Api) -> Result<()> {
    let authorities: Authorities = api.client()?.get("authority").await?;
    api.show(&authorities, |all| {
        let row = |part: &str, it: &AuthorityCertificate| {
            [part.to_owned(), it.fingerprint.to_string(), or_dash(it.since)]
        };
        let mut rows = Vec::from_iter(all.next.as_ref().map(|next| row("next", next)));
        rows.push(row("current", &all.current));
        for it in &all.retired {
            rows.push([
                "retired".to_owned(),
                it.fingerprint.to_string(),
                it.retired_at.to_string(),
            ]);
        }
        vec![all.summary(), String::new(), table(["authority", "fingerprint", "since"], rows)]
    })
}
