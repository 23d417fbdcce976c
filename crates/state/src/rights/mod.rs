//! The one place that keeps a limited operator within their groups.
//!
//! It runs after every use case, previews too, and looks at the changes and not at the request. So a use case needs
//! to do nothing for it. A new kind of change does not compile until it has an arm here.

mod fleet;
mod objects;

use roost_model::{Caller, Problem};

use crate::access::is_own_credential;
use crate::change::{AgentChange, Change};
use crate::draft::Draft;
use crate::state::State;

/// A limited operator, and the states before and after their use case.
struct Limit<'a> {
    caller: &'a Caller,
    before: &'a State,
    after: &'a State,
}

pub(crate) fn check_rights(draft: &Draft) -> Result<(), Problem> {
    let Some(caller) = &draft.limited else { return Ok(()) };
    let limit = Limit { caller, before: draft.base(), after: draft.state() };
    draft.changes().iter().try_for_each(|change| limit.change(change))
}

impl Limit<'_> {
    fn change(&self, change: &Change) -> Result<(), Problem> {
        let cloud_wide = |doing: &str| self.caller.permit_cloud_wide(doing);
        match change {
            Change::Group(row) => self.group(row),
            Change::Server(row) => self.server(row),
            Change::Agent(
                name,
                AgentChange::Group(..)
                | AgentChange::OperatorLabels(_)
                | AgentChange::FailoverList(_),
            ) => self.agent(name),
            Change::Rebalance(row) => self.rebalance(row),
            Change::Drill(row) => self.own_server(&row.receipt.server),
            Change::Rollout(row) => {
                let under_way = self.before.rollout.iter().flat_map(|it| &it.rollout.servers);
                under_way.chain(&row.rollout.servers).try_for_each(|it| self.own_server(&it.server))
            }
            Change::Command(row) => self.command(row),
            Change::Alert(row) => self.alert(&row.subject),
            Change::Objects(rows) => rows.iter().try_for_each(|row| self.object(row)),
            Change::Credential(row) if is_own_credential(self.after, self.caller, row) => Ok(()),
            // These only keep the books of a plan and of an object, which are checked themselves.
            Change::Planning(_) | Change::Writer(_) => Ok(()),

            Change::Agent(
                _,
                AgentChange::Link(_) | AgentChange::Description { .. } | AgentChange::Clash(_),
            ) => cloud_wide("Speaking for an agent"),
            Change::WholeAgent(_) => cloud_wide("Admitting an agent"),
            Change::AgentRemoved(_) | Change::RemovalsForgotten(_) => cloud_wide("Removing agents"),
            Change::Term(_) => cloud_wide("Handing the lease over"),
            Change::Monitor(_) => cloud_wide("Changing a monitor"),
            Change::Incident(_) => cloud_wide("Changing an incident"),
            Change::LabelSearches(_) => cloud_wide("Changing the searches that label agents"),
            Change::Credential(_) => cloud_wide("Managing users and tokens"),
            Change::Authorities(_) => cloud_wide("Rotating the certificate authority"),
            Change::Peer(_) => cloud_wide("Managing peers"),
            Change::Setting(_) => cloud_wide("Changing the cloud's settings"),
            Change::Secret(_) => cloud_wide("Changing secrets"),
        }
    }
}
