//! Handing the lease to a chosen server.

use roost_model::action::Action;
use roost_model::{Caller, Handover, Master, Problem};

use crate::Cloud;

impl Cloud {
    pub async fn hand_over(
        &self,
        caller: &Caller,
        Handover { to, reason }: Handover,
    ) -> Result<Master, Problem> {
        Action::HandOver.allow(caller.role)?;
        let reason = super::reason(reason.as_deref())?;
        self.change_for(caller, |draft| {
            if draft.view.master() == Some(&to) {
                return Ok(());
            }
            if let Some(obstacle) = self.obstacle_to_lease(draft.view.server(&to)?) {
                return Err(Problem::conflict(format!("{to} cannot take the lease: {obstacle}.")));
            }
            draft.pass_lease(Some(&to), reason);
            Ok(())
        })
        .await?;
        Ok(self.master())
    }
}
