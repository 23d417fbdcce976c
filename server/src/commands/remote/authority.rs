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
    ///
    /// Connected agents save its fingerprint within seconds. Every server must run the same version, and from now on
    /// a server of version 0.1.0 refuses to start. Servers show at most three retired authorities, so forget those
    /// before you begin a fourth rotation.
    Begin(Api),
    /// List the agents that have not learned the newest authority
    Agents(Listing),
    /// Have servers use the next authority, and delete the current key; first give browsers and proxies the new certificate
    ///
    /// Servers change their certificates within about a second, and connected agents stop trusting the old authority.
    /// This step cannot be cancelled.
    ///
    /// The last use of the old key is to sign an endorsement of the new authority, which servers show until you
    /// forget the old one. Older tokens and logins therefore keep working. So do agents of version 0.1.0, which
    /// cannot learn an authority and stay listed until you upgrade them. An agent that was off learns the new
    /// authority when it next connects.
    ///
    /// Whoever holds a leaked key can still pose as a server to an agent or a token that trusts the old authority,
    /// even after you forget it. In that case retire at once, and then start or upgrade the listed agents and replace
    /// the listed tokens.
    Retire(Api),
    /// List the tokens that name an earlier authority
    ///
    /// Each token names the authority that was current when it was made. This includes the tokens of peers, of
    /// brokers and for enrolment. Make a new token for each holder, and revoke the old one.
    Tokens(Listing),
    /// Have servers stop showing the retired authorities
    ///
    /// This is refused while an agent or an unexpired token depends on one of them. Afterwards, older tokens cannot
    /// verify the servers, and a command line that signed in before the rotation needs `roost login` again.
    ///
    /// An agent that knows only a forgotten authority logs that the server's certificate is from an unknown
    /// authority. Start it with a new agent token in --token, after upgrading it if it is of version 0.1.0. It then
    /// trusts and saves the authority that the token names. It does not enrol again, so it keeps its name, its secret
    /// and its spool.
    ///
    /// The same works after you restore a backup from before a rotation, which brings the old authority back. If that
    /// backup is from before the cloud's first rotation, leave the token in the agents' settings until you have
    /// rotated again.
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
