//! Tells the hub's links what a new view has changed, so that a revision costs only the links that it touches.

use std::collections::HashMap;
use std::sync::Arc;

use imbl::ordmap::DiffItem;
use parking_lot::MutexGuard;
use roost_model::AgentName;

use super::hub::Attachment;
use crate::Cloud;
use crate::ledger::View;

impl Cloud {
    /// The links, and the view that they have been brought up to.
    pub(super) fn current_links(
        &self,
    ) -> (MutexGuard<'_, HashMap<AgentName, Attachment>>, Arc<View>) {
        // Locked first, so that no link is newer than the view.
        let mut attachments = self.hub.lock();
        let view = self.view();
        let earlier = std::mem::replace(&mut *self.hub.followed.lock(), Arc::clone(&view));
        if Arc::ptr_eq(&earlier, &view) {
            return (attachments, view);
        }
        if concerns_all(&earlier, &view) {
            attachments.values_mut().for_each(Attachment::outdate);
            return (attachments, view);
        }
        for change in earlier.agents.diff(&view.agents) {
            let (DiffItem::Add(name, _)
            | DiffItem::Remove(name, _)
            | DiffItem::Update { new: (name, _), .. }) = change;
            attachments.get_mut(name).map(Attachment::outdate);
        }
        (attachments, view)
    }
}

/// Whether there may be news for an agent whose own row is as it was.
fn concerns_all(earlier: &View, view: &View) -> bool {
    let last_command = |view: &View| view.commands.last().map(|command| command.rev);
    // The writer is new when the whole view is.
    earlier.writer != view.writer
        || earlier.servers != view.servers
        || earlier.checks_rev != view.checks_rev
        || last_command(earlier) != last_command(view)
        || !Arc::ptr_eq(&earlier.revoked_agents, &view.revoked_agents)
}
