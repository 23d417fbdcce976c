//! `roost label`, `pin`, `unpin`, `group-rule` and `remove-agents`

use anyhow::{Result, ensure};
use roost_client::Method;
use roost_model::words::count;
use roost_model::{
    AgentEdit, AgentRemoval, Group, GroupName, GroupPatch, LabelKey, LabelPatch, Outcome,
};
use serde::Serialize;

use super::change::Paced;
use crate::flags::values::{label, labels};

#[derive(Debug, clap::Args)]
pub struct Chosen {
    /// Which agents, as in the console's search box; name:web-01 is exactly one
    #[arg(required = true)]
    search: Vec<String>,
    #[command(flatten)]
    paced: Paced,
}

impl Chosen {
    fn query(&self) -> Option<String> {
        Some(self.search.join(" "))
    }

    async fn post(&self, route: &str, body: &impl Serialize) -> Result<()> {
        let Paced { rate, changing } = &self.paced;
        let answer = changing.api.client()?.post(&changing.path(route, *rate), body).await?;
        let Some(outcome) = changing.made::<Outcome>(answer)? else { return Ok(()) };
        changing.api.show(&outcome, |outcome| vec![outcome.summary.clone()])
    }
}

#[derive(Debug, clap::Args)]
pub struct LabelArgs {
    /// A label to give them, over the host's and the token's; repeat the flag for more
    #[arg(long, value_name = "KEY=VALUE", value_parser = label, required_unless_present = "unset")]
    set: Vec<(LabelKey, String)>,
    /// An operator's label to take away; repeat the flag for more
    #[arg(long, value_name = "KEY")]
    unset: Vec<LabelKey>,
    #[command(flatten)]
    chosen: Chosen,
}

pub async fn relabel(LabelArgs { set, unset, chosen }: LabelArgs) -> Result<()> {
    let mut patch = LabelPatch::from_iter(unset.into_iter().map(|key| (key, None)));
    patch.extend(labels(set)?.as_patch());
    let edit = AgentEdit { query: chosen.query(), labels: patch, ..AgentEdit::default() };
    chosen.post("agent-edits", &edit).await
}

pub async fn set_pins(chosen: &Chosen, pinned: bool) -> Result<()> {
    let edit =
        AgentEdit { query: chosen.query(), group_pinned: Some(pinned), ..AgentEdit::default() };
    chosen.post("agent-edits", &edit).await
}

pub async fn remove(chosen: &Chosen) -> Result<()> {
    chosen.post("agent-removals", &AgentRemoval { agents: Vec::new(), query: chosen.query() }).await
}

#[derive(Debug, clap::Args)]
pub struct RuleArgs {
    /// The affinity group
    #[arg(value_name = "GROUP")]
    name: GroupName,
    /// The agents that belong to it, by labels, name: and text
    #[arg(required_unless_present_any = ["remove", "priority"])]
    search: Vec<String>,
    /// Of several rules that match an agent, the highest priority wins [default: as it is, or 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// Take the group's rule away
    #[arg(long, conflicts_with_all = ["search", "priority"])]
    remove: bool,
    #[command(flatten)]
    paced: Paced,
}

pub async fn group_rule(
    RuleArgs { name, search, priority, remove, paced: Paced { rate, changing } }: RuleArgs,
) -> Result<()> {
    let query = (remove || !search.is_empty()).then(|| search.join(" "));
    let is_blank = query.as_ref().is_some_and(|query| query.trim().is_empty());
    ensure!(remove || !is_blank, "the search is empty; to take the rule away, give --remove");
    let (patch, path) = (
        GroupPatch { name: None, query, priority },
        changing.path(&format!("groups/{name}"), rate),
    );
    let answer = changing.api.client()?.send(Method::PATCH, &path, &patch).await?;
    let Some(group) = changing.made::<Group>(answer)? else { return Ok(()) };
    changing.api.show(&group, |Group { name, query, agent_count, .. }| {
        let rule =
            query.as_ref().map_or("no rule".to_owned(), |query| format!("the rule “{query}”"));
        vec![format!("{name} has {rule}, and {}.", count(*agent_count, "agent"))]
    })
}
