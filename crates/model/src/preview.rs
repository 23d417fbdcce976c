//! Seeing a change before it is made, and making it only on the cloud that was seen.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{AgentName, CheckName, FieldChange, Forecast};

/// How to make a change that can move agents. An unknown option is refused, so that a misspelt dry run changes
/// nothing.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct ChangeOptions {
    /// Change nothing, and answer with a preview. This needs the same role as the change.
    #[param(required = false)]
    pub dry_run: bool,
    /// The `version` of a preview. The change is refused with 409 if the cloud has changed since.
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

/// What a change would do, found by running the change's own code on a copy of the state.
///
/// A route that does not list `dry_run` refuses it. For a server that is down or in maintenance, the summary also
/// says how many agents it would hold when it returns.
///
/// The console shows a preview beside the pointer during a drag, below a **Maintenance** or **Normal** button that
/// has the pointer or the keyboard's focus, and in the dialog of any other change that can move agents. It always
/// sends the version of a preview that it has shown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    /// Identifies the groups, servers, agents, failover lists, checks and rules from which the preview was made. It
    /// stays valid while agents connect and results arrive.
    pub version: String,
    #[serde(flatten)]
    pub forecast: Forecast,
    /// The summary of each event that it would record; none if nothing has to change.
    pub events: Vec<String>,
    /// The first thousand fields that it would change, apart from new primaries.
    pub changes: Vec<FieldChange>,
    pub change_count: usize,
    /// The checks that some agent would gain or lose.
    pub checks: Vec<CheckShift>,
    /// Why the change is large or dangerous. If there is a caution, the console asks before it makes the change. A
    /// change gets one if it would move more than 100 agents, leave an agent with no server, push a server past its
    /// capacity, leave a group's agents with no server of their own, leave a check with no agent, or add to a
    /// paused rebalance. It also gets one if it gives a running server a port or an address other than the one that
    /// it was started with.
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
