//! The fields that limit an operator, or an operator's token, to some groups.

use leptos::prelude::*;
use roost_model::{Group, GroupName, Page, Problem};

use super::fields::{follow, options};
use crate::api;
use crate::widgets::{Choice, Fault, Fields};

const IS_LIMITED: &str = "is_limited";
const GROUPS: &str = "groups";
const REACHES: [(bool, &str); 2] =
    [(false, "The whole cloud"), (true, "Only some affinity groups")];

/// Whether there is a limit is a choice of its own, so that unticking the last group cannot lift it.
pub fn limit_fields(present: Option<Vec<GroupName>>) -> AnyView {
    let is_limited = RwSignal::new(present.is_some());
    let (value, present) = (present.is_some().to_string(), present.unwrap_or_default());
    let groups = api::query::<Page<Group>>(|| "groups?limit=1000".into());
    let known = Memo::new(move |_| {
        groups
            .with(|page| Vec::from_iter(page.items.iter().map(|it| it.name.clone())))
            .unwrap_or_default()
    });
    let fault = Fault::of(GROUPS);
    let ticks = move || {
        let tick = |name: GroupName| {
            let checked = present.contains(&name);
            view! {
                <label>
                    <input type="checkbox" name=GROUPS value=name.to_string() checked=checked />
                    {name.to_string()}
                </label>
            }
        };
        let hint = match known.read().is_empty() {
            true => "The cloud has no affinity group yet. Create one first.",
            false => "Outside these groups, the role is viewer.",
        };
        is_limited.get().then(|| {
            view! {
                <fieldset class="field ticks">
                    <legend>"Groups"</legend>
                    <div class="cluster">{known.get().into_iter().map(tick).collect_view()}</div>
                    {fault.or_hint("hint-groups".into(), "Groups", hint.into())}
                </fieldset>
            }
        })
    };
    view! {
        <div class="field" on:change=follow(is_limited)>
            <Choice label="May change" name=IS_LIMITED options=options(REACHES) value />
        </div>
        {ticks}
    }
    .into_any()
}

/// The groups that are ticked, unless the form sets no limit.
pub fn limit_in(fields: &Fields) -> Result<Option<Vec<GroupName>>, Problem> {
    if fields.optional::<bool>(IS_LIMITED)? != Some(true) {
        return Ok(None);
    }
    let ticked = fields.all(GROUPS).into_iter().map(|name| name.parse::<GroupName>());
    let groups = ticked.collect::<Result<Vec<_>, _>>().map_err(Problem::invalid)?;
    match groups.is_empty() {
        true => Err(Problem::of_field(GROUPS, "must have at least one ticked")),
        false => Ok(Some(groups)),
    }
}
