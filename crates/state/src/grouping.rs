//! Puts agents into groups, by a pin or by the rules. Whoever calls these plans the lists afterwards.

use std::sync::Arc;

use roost_model::AgentName;
use uuid::Uuid;

use crate::change::AgentChange;
use crate::draft::{Draft, Subject};
use crate::rows::{AgentRow, Membership};
use crate::state::{Belonging, State};

pub fn pinned_to(agent: &AgentRow, group: Option<Uuid>) -> Belonging {
    (group, Membership::Pinned { enrolled_in: agent.enrolled_in() })
}

/// Says whether that is another group than the agent had.
pub fn put(draft: &mut Draft, agent: &AgentRow, (group, membership): Belonging) -> bool {
    let subject = Subject::Agent(&agent.name);
    let pins = [agent.membership, membership].map(Membership::is_pinned);
    if group != agent.group_id {
        let [from, to] = [agent.group_id, group].map(|id| draft.state().group_name(id).cloned());
        draft.note(subject, "group", from, to);
    } else if pins[0] != pins[1] {
        let [before, after] = pins.map(|is_pinned| is_pinned.then_some("pinned"));
        draft.note(subject, "group pin", before, after);
    }
    if (group, membership) != (agent.group_id, agent.membership) {
        draft.change_agent(&agent.name, AgentChange::Group(group, membership));
    }
    group != agent.group_id
}

/// Whether the rules would have an agent elsewhere, or where it is for another reason.
pub fn is_misplaced(state: &State, agent: &AgentRow) -> bool {
    !agent.membership.is_pinned()
        && state.unpinned_place(agent) != (agent.group_id, agent.membership)
}

/// Puts those of these agents that are not pinned where the rules say, and returns those that changed group.
pub fn follow_rules<'a>(
    draft: &mut Draft,
    names: impl IntoIterator<Item = &'a AgentName>,
) -> Vec<AgentName> {
    let mut moved = Vec::new();
    for name in names {
        let state = draft.state();
        if let Some(agent) =
            state.agents.get(name).filter(|it| is_misplaced(state, it)).map(Arc::clone)
        {
            let place = state.unpinned_place(&agent);
            moved.extend(put(draft, &agent, place).then(|| name.clone()));
        }
    }
    moved
}
