//! Seeing a change before it is made, and making it only on the cloud that was seen.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{AgentName, CheckName, FieldChange, Forecast};

/// How a change that can move agents is to be made. A misspelt option is refused, lest a dry run be real.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct ChangeOptions {
    /// Change nothing, and answer with a preview.
    #[param(required = false)]
    pub dry_run: bool,
    /// The `version` of a preview: refuse if the topology has changed since.
    pub if_version: Option<String>,
    /// How many agents a minute move to the new primaries that this gives them.
    pub per_minute: Option<u32>,
}

/// The answer to a change, or with `dry_run` its preview.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Proposed<T> {
    Made(T),
    Previewed(Box<Preview>),
}

impl<T> Proposed<T> {
    /// Turns what a change gave into its answer.
    pub fn try_map<U, E>(self, f: impl FnOnce(T) -> Result<U, E>) -> Result<Proposed<U>, E> {
        Ok(match self {
            Self::Made(made) => Proposed::Made(f(made)?),
            Self::Previewed(preview) => Proposed::Previewed(preview),
        })
    }
}

/// What a change would do, found by making it on a copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    /// Stands for the groups, servers, lists, checks and rules that this was made from. Connects leave it be.
    pub version: String,
    #[serde(flatten)]
    pub forecast: Forecast,
    /// The summary of each event that it would record; none if nothing has to change.
    pub events: Vec<String>,
    /// The first thousand fields that it would change, new primaries apart.
    pub changes: Vec<FieldChange>,
    pub change_count: usize,
    /// The checks that some agent would gain or lose.
    pub checks: Vec<CheckShift>,
    /// What makes it large or dangerous. The console asks first if there is anything.
    pub cautions: Vec<String>,
}

/// The agents that would begin or cease to run one check.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CheckShift {
    pub check: CheckName,
    pub gained_by: Vec<AgentName>,
    pub lost_by: Vec<AgentName>,
}

impl CheckShift {
    /// "web-01 would gain the check disk.", and the same for its losers.
    pub fn sentences(&self) -> impl Iterator<Item = String> {
        [(&self.gained_by, "gain"), (&self.lost_by, "lose")]
            .into_iter()
            .filter(|(agents, _)| !agents.is_empty())
            .map(|(agents, verb)| {
                let who = crate::words::few_or_count(agents, "agent");
                format!("{who} would {verb} the check {}.", self.check)
            })
    }
}
