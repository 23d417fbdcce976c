//! `roost settings` and `roost secret`

use anyhow::Result;
use roost_client::Method;
use roost_model::secrets::{NamedSecret, SecretValue};
use roost_model::words::exact_span;
use roost_model::{CloudSettings, Secret, SecretName, Setting, SettingsPatch, millis};

use super::lists::Listing;
use super::named::Named;
use super::output::{Api, joined, or_dash, table};
use crate::flags::settings::CloudFlags;
use crate::flags::values::secret;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    api: Api,
    #[command(flatten)]
    flags: CloudFlags,
}

#[derive(Debug, clap::Subcommand)]
pub enum SecretCommand {
    /// List the secrets, without their values
    List(Listing),
    /// Create a secret or replace its value; a check refers to it as ${secret:NAME}
    ///
    /// A reference can stand in a URL's path or query, a header's value, the body, the user name, the password or a
    /// plugin's argument. In a URL the value is percent-encoded, and in an argument it stays one argument. If a
    /// check's output repeats the value, the server stores `[hidden]` in its place.
    ///
    /// A new value reaches the running checks at once. A cloud holds up to 1,000 secrets, each one line of up to
    /// 4,096 bytes. Secrets are not shared with other sites, and a monitor is unknown at a site that lacks its
    /// secret.
    ///
    /// An agent chooses its own labels and name. A check with a secret, a password or a credential in a header must
    /// therefore select its agents by `group:` or by whole names, or run on all of them. For such a check, an agent's
    /// group counts only if it comes from a pin, from its token, or from a rule that matches the labels from its
    /// token and from operators without those from its host. A preview warns of the agents that this keeps a check
    /// from, and so does each one's page.
    ///
    /// An agent keeps its checks' secrets in its data directory, so that it can run them without a server.
    Set {
        /// The value, or @FILE to keep it out of the list of processes
        #[arg(long, value_parser = secret)]
        value: Secret,
        #[command(flatten)]
        named: Named<SecretName>,
    },
    /// Delete a secret that no check or destination uses
    Delete(Named<SecretName>),
}

pub async fn settings(Args { api, flags }: Args) -> Result<()> {
    let (client, patch) = (api.client()?, SettingsPatch::from(flags));
    let settings: CloudSettings = match patch.is_empty() {
        true => client.get("settings").await?,
        false => client.send(Method::PATCH, "settings", &patch).await?,
    };
    api.show(&settings, |settings| {
        let row = |it: &Setting| [it.words(), exact_span(millis(settings.get(*it)))];
        let dead_man = ["dead-man service".to_owned(), or_dash(settings.dead_man_host.as_ref())];
        let console = ["console URL".to_owned(), or_dash(settings.console_url.as_ref())];
        vec![table(["setting", "value"], Setting::ALL.iter().map(row).chain([dead_man, console]))]
    })
}

pub async fn secrets(command: SecretCommand) -> Result<()> {
    match command {
        SecretCommand::List(listing) => {
            let row = |it: &NamedSecret| {
                let NamedSecret { name, changed_by, changed_at, used_by, destinations } = it;
                let users = used_by
                    .iter()
                    .map(|it| it.as_str())
                    .chain(destinations.iter().map(|it| it.as_str()));
                [name.to_string(), changed_at.to_string(), changed_by.clone(), joined(users, " ")]
            };
            listing.show("secrets", ["name", "changed", "by", "used by"], row).await
        }
        SecretCommand::Set { value, named } => {
            let say = |it: &NamedSecret| {
                format!("Saved. A check refers to it as ${{secret:{}}}.", it.name)
            };
            named.set(&SecretValue { value }, say).await
        }
        SecretCommand::Delete(named) => named.delete().await,
    }
}
