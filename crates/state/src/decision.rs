//! Runs a use case, and then what follows from it.

use std::sync::Arc;

use roost_model::Problem;

use crate::access::limited_caller;
use crate::alerting::carry_alerts_over;
use crate::audit::audit;
use crate::change::Change;
use crate::draft::{Commit, Context, Draft};
use crate::lease::settle_lease;
use crate::monitors::settle_monitors;
use crate::plans::PlanRequest;
use crate::rights::check_rights;
use crate::state::State;

/// Why a use case yielded no commit.
#[derive(Debug)]
pub enum Undecided {
    Refused(Problem),
    /// It needs this plan. Make it with [`crate::Plans::make`], and decide again.
    NeedsPlan(PlanRequest),
}

/// What a use case answers and would change. This has no effect until the commit is stored.
pub fn decide<T>(
    state: Arc<State>,
    context: Context,
    use_case: impl FnOnce(&mut Draft) -> Result<T, Problem>,
) -> Result<(T, Commit), Undecided> {
    let limited = context.caller.as_ref().and_then(|caller| limited_caller(&state, caller));
    let mut draft = Draft::new(state, context, limited);
    let answer = use_case(&mut draft);
    if let Some(request) = draft.missing_plan.take() {
        return Err(Undecided::NeedsPlan(request));
    }
    let answer = answer.map_err(Undecided::Refused)?;
    // The consequences are Roost's own, and would follow just as well if the same server had crashed.
    check_rights(&draft).map_err(Undecided::Refused)?;
    audit(&mut draft);
    add_consequences(&mut draft);
    Ok((answer, draft.finish()))
}

/// The lease, the monitors and the open alerts move in the same commit as whatever calls for that.
fn add_consequences(draft: &mut Draft) {
    let changes_servers = draft.changes().iter().any(|change| matches!(change, Change::Server(_)));
    if !Arc::ptr_eq(&draft.base().checks, &draft.state().checks) {
        carry_alerts_over(draft);
    }
    if changes_servers {
        settle_lease(draft);
    }
    if changes_servers || draft.state().checks_rev != draft.base().checks_rev {
        settle_monitors(draft);
    }
}
