//! The list of callers that this site trusts. It is the site's own, and is shared with no other.

use roost_model::action::Action;
use roost_model::{
    Caller, CallerName, EventKind, Outcome, Page, Paging, Problem, Role, Trust, TrustedCaller,
};
use roost_store::CallerRow;

use crate::Cloud;

impl Cloud {
    pub async fn callers(
        &self,
        caller: &Caller,
        paging: Paging,
    ) -> Result<Page<TrustedCaller>, Problem> {
        Action::ManageCallers.allow(caller.role)?;
        Ok(paging.cut(self.ledger.store().callers().await?).map(describe))
    }

    /// Trusts a key or, unless `only_new`, replaces the key and role of that name.
    pub async fn trust_caller(
        &self,
        caller: &Caller,
        name: CallerName,
        Trust { public_key, role }: Trust,
        only_new: bool,
    ) -> Result<TrustedCaller, Problem> {
        Action::ManageCallers.allow(caller.role)?;
        if role < Role::Viewer {
            return Err(Problem::of_field("role", "must be viewer, operator or admin"));
        }
        let mut draft = self.begin(&caller.name).await?;
        for other in draft.transaction()?.callers().await? {
            if other.name == name && only_new {
                return Err(Problem::name_taken("caller", name));
            } else if other.name != name && other.public_key == public_key {
                return Err(Problem::conflict(format!(
                    "That key is already trusted, as {}.",
                    other.name
                )));
            }
        }
        let summary = format!("Trusted the caller {name} as {role}.");
        let row = CallerRow {
            name,
            public_key,
            role,
            trusted_by: caller.name.clone(),
            trusted_at: draft.now,
        };
        draft.transaction()?.put_caller(&row).await?;
        draft.event(EventKind::AccessChanged, summary).reason =
            Some(format!("Its key is {}.", row.public_key));
        draft.conclude(|_| Ok(describe(row))).await
    }

    pub async fn distrust_caller(
        &self,
        caller: &Caller,
        name: &CallerName,
    ) -> Result<Outcome, Problem> {
        Action::ManageCallers.allow(caller.role)?;
        let mut draft = self.begin(&caller.name).await?;
        let was_trusted = draft.transaction()?.delete_caller(name).await?;
        let summary = format!("Stopped trusting the caller {name}.");
        draft
            .conclude(|draft| match was_trusted {
                true => Ok(draft.outcome(EventKind::AccessChanged, summary)),
                false => Err(Problem::no_such("caller", name)),
            })
            .await
    }
}

fn describe(
    CallerRow { name, public_key, role, trusted_by, trusted_at }: CallerRow,
) -> TrustedCaller {
    TrustedCaller { name, public_key, role, trusted_by, trusted_at }
}
