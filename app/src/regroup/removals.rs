//! Takes agents and servers out of the selection when someone removes them from the cloud.
//!
//! It follows the events of removals, so it costs by what was removed, and not by the fleet or the selection.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::{Event, FieldChange, Page, Problem, SubjectKind};

use super::{Member, Selection};
use crate::console::Console;
use crate::{api, url};

/// A page can still show a member for this long after its removal.
const PAGE_LAG: Duration = Duration::from_secs(5);

/// Watches for as long as the calling component lives, which need only be while something is selected.
pub(super) fn drop_removed(selection: Selection) {
    let since = (Console::current().now() - PAGE_LAG).to_string();
    let filters =
        [("q", "kind:agents_removed,server_removed"), ("since", &since), ("limit", "1000")];
    let path = url::with_query("events", filters);
    let removals = api::query::<Page<Event>>(move || path.clone());
    let dealt_with = StoredValue::new(Vec::<i64>::new());
    let retry = Trigger::new();
    Effect::new(move || {
        retry.track();
        let ids = removals.with(|page| Vec::from_iter(page.items.iter().map(|event| event.id)));
        for id in ids.into_iter().flatten() {
            if dealt_with.read_value().contains(&id) {
                continue;
            }
            dealt_with.write_value().push(id);
            spawn_local(async move {
                match removed_by(id).await {
                    Ok(members) => selection.set(members, false),
                    Err(problem) if problem.status >= 500 => {
                        gloo_timers::future::sleep(Duration::from_secs(1)).await;
                        dealt_with.try_update_value(|ids| ids.retain(|other| *other != id));
                        retry.notify();
                    }
                    Err(_) => {}
                }
            });
        }
    });
}

async fn removed_by(event: i64) -> Result<Vec<Member>, Problem> {
    let (mut members, mut offset) = (Vec::new(), 0);
    loop {
        let path = format!("events/{event}/changes?limit=1000&offset={offset}");
        let Page { items, total } = api::get::<Page<FieldChange>>(&path).await?;
        members.extend(items.iter().filter_map(removed));
        offset += items.len();
        // The removals come first, and then the new primaries of those that remain.
        if offset >= total || items.last().and_then(removed).is_none() {
            return Ok(members);
        }
    }
}

fn removed(change: &FieldChange) -> Option<Member> {
    match (change.subject_kind, change.field.as_str()) {
        (SubjectKind::Agent, "enrolment") => change.subject.parse().ok().map(Member::Agent),
        (SubjectKind::Server, "mode") => change.subject.parse().ok().map(Member::Server),
        _ => None,
    }
}
