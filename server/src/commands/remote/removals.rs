//! `roost revoke-token`, `disable-user`, `enable-user`, `remove-user` and `remove-server`

use anyhow::Result;
use roost_client::Method;
use roost_model::{Dependents, Outcome, ServerName, User, UserName, UserPatch};
use uuid::Uuid;

use super::change::Changing;
use super::output::Api;

#[derive(Debug, clap::Args)]
pub struct TokenArgs {
    /// As `roost tokens` lists it
    id: Uuid,
    #[command(flatten)]
    api: Api,
}

#[derive(Debug, clap::Args)]
pub struct UserArgs {
    /// The user
    name: UserName,
    #[command(flatten)]
    api: Api,
}

#[derive(Debug, clap::Args)]
pub struct ServerArgs {
    /// The server to remove
    #[arg(value_name = "SERVER")]
    name: ServerName,
    #[command(flatten)]
    changing: Changing,
}

pub async fn revoke_token(TokenArgs { id, api }: &TokenArgs) -> Result<()> {
    end(api, &format!("tokens/{id}"), format!("Revoked the token {id}.")).await
}

pub async fn remove_user(UserArgs { name, api }: &UserArgs) -> Result<()> {
    end(api, &format!("users/{name}"), format!("Removed the user {name}.")).await
}

/// Deletes what is at `path`, and says what ended with it.
async fn end(api: &Api, path: &str, summary: String) -> Result<()> {
    let ended: Dependents = api.client()?.delete_with_dependents(path).await?;
    api.show(&ended, |ended| {
        let others = ended.names().into_iter().map(|it| format!("  That also ended {it}."));
        [summary].into_iter().chain(others).collect()
    })
}

pub async fn set_disabled(UserArgs { name, api }: &UserArgs, disabled: bool) -> Result<()> {
    let patch = UserPatch { disabled: Some(disabled), ..UserPatch::default() };
    let user: User = api.client()?.send(Method::PATCH, &format!("users/{name}"), &patch).await?;
    let state = if user.disabled { "disabled" } else { "enabled" };
    api.show(&user, |_| vec![format!("The user {name} is {state}.")])
}

pub async fn remove_server(ServerArgs { name, changing }: &ServerArgs) -> Result<()> {
    let path = changing.path(&format!("servers/{name}"), None);
    let answer = changing.api.client()?.send(Method::DELETE, &path, &()).await?;
    let Some(outcome) = changing.made::<Outcome>(answer)? else { return Ok(()) };
    changing.api.show(&outcome, |outcome| vec![outcome.summary.clone()])
}
