//! `roost refused` and `roost admit`

use anyhow::Result;
use roost_model::{AgentAdmission, GroupName, Outcome, RefusedAgent};
use uuid::Uuid;

use super::lists::Listing;
use super::output::Api;

#[derive(Debug, clap::Args)]
pub struct AdmitArgs {
    /// Their ids, as `roost refused` lists them; a name would not tell an agent from an impostor
    #[arg(value_name = "ID", required = true)]
    ids: Vec<Uuid>,
    /// The affinity group to which they are pinned
    #[arg(long)]
    group: Option<GroupName>,
    /// Remove disconnected agents that have the same names
    ///
    /// The old secret is revoked, and the new agent keeps the old one's pin, group and operators' labels. A name is
    /// never taken from a connected agent.
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    api: Api,
}

pub async fn list(args: &Listing) -> Result<()> {
    let titles = ["id", "name", "address", "last refused", "reason", "detail"];
    args.show("refused-agents", titles, |agent: &RefusedAgent| {
        [
            agent.id.to_string(),
            agent.name.to_string(),
            agent.address.clone(),
            agent.last_at.to_string(),
            agent.reason.to_string(),
            agent.detail.clone(),
        ]
    })
    .await
}

pub async fn admit(AdmitArgs { ids, group, replace, api }: AdmitArgs) -> Result<()> {
    let admission = AgentAdmission { ids, group, replace };
    let outcome: Outcome = api.client()?.post("agent-admissions", &admission).await?;
    api.show(&outcome, |outcome| vec![outcome.summary.clone()])
}
