//! The list of callers that this site trusts. It is the site's own, and is shared with no other.

use roost_model::{
    Caller, CallerName, EventKind, Outcome, Page, Paging, Problem, Role, Trust, TrustedCaller,
};
use roost_state::{Draft, Subject};
use roost_store::{CallerRow, Result, callers};

use crate::node::Node;

pub async fn list_callers(node: &Node, paging: Paging) -> Result<Page<TrustedCaller>, Problem> {
    Ok(paging.cut(callers::list(node.store()).await?).map(describe))
}

/// Trusts a key or, unless `only_new`, replaces the key and role of that name.
pub async fn trust_caller(
    node: &Node,
    caller: &Caller,
    name: CallerName,
    Trust { public_key, role }: Trust,
    only_new: bool,
) -> Result<TrustedCaller, Problem> {
    if role < Role::Viewer {
        return Err(Problem::of_field("role", "must be viewer, operator or admin"));
    }
    let mut locked = node.journal.lock().await?;
    let known = locked.transaction().callers().await?;
    for other in &known {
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
        trusted_at: node.now(),
    };
    locked.transaction().put_caller(&row).await?;
    let record = |draft: &mut Draft| {
        note_fields(draft, &row.name, known.iter().find(|it| it.name == row.name), Some(&row));
        draft.event(EventKind::AccessChanged, summary).reason =
            Some(format!("Its key is {}.", row.public_key));
        Ok(describe(row))
    };
    locked.decide(caller, record).await
}

pub async fn distrust_caller(
    node: &Node,
    caller: &Caller,
    name: &CallerName,
) -> Result<Outcome, Problem> {
    let mut locked = node.journal.lock().await?;
    let before = locked.transaction().callers().await?.into_iter().find(|it| it.name == *name);
    let was_trusted = locked.transaction().delete_caller(name).await?;
    let summary = format!("Stopped trusting the caller {name}.");
    locked
        .decide(caller, |draft| match was_trusted {
            true => {
                note_fields(draft, name, before.as_ref(), None);
                Ok(draft.outcome(EventKind::AccessChanged, summary))
            }
            false => Err(Problem::no_such("caller", name)),
        })
        .await
}

/// Callers are no part of the state, so the audit does not see them.
fn note_fields(
    draft: &mut Draft,
    name: &CallerName,
    before: Option<&CallerRow>,
    after: Option<&CallerRow>,
) {
    let subject = format!("caller {name}");
    let roles = [before, after].map(|it| it.map(|it| it.role.to_string()));
    let keys = [before, after].map(|it| it.map(|it| it.public_key.to_string()));
    for (field, [before, after]) in [("role", roles), ("public key", keys)] {
        if before != after {
            draft.note(Subject::Other(&subject), field, before, after);
        }
    }
}

fn describe(
    CallerRow { name, public_key, role, trusted_by, trusted_at }: CallerRow,
) -> TrustedCaller {
    TrustedCaller { name, public_key, role, trusted_by, trusted_at }
}
