//! The agents that were refused, and the way to admit one.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{AgentAdmission, Group, Outcome, Page, Problem, RefusedAgent, Sortable, words};

use crate::api;
use crate::console::Console;
use crate::tables::{Listing, nothing};
use crate::url::PageState;
use crate::widgets::{
    Button, Card, Choice, Column, Fields, FormDialog, Look, Sort, muted, name, relative, tag,
};

/// So many are shown until all are asked for, since strangers can make the list long.
const FEW: usize = 3;
const LABEL: &str = "Refused agents";

/// Shows nothing while no agent is refused.
#[component]
pub fn RefusedAgents() -> impl IntoView {
    let limit = RwSignal::new(FEW);
    let sort = Sort::of_table(PageState::current(), LABEL);
    let refused = api::polled::<Page<RefusedAgent>>(move || {
        sort.applied_to(&format!("refused-agents?limit={}", limit.get()), RefusedAgent::KEYS)
    });
    let total = Memo::new(move |before| {
        refused.with(|page| page.total).or(before.copied()).unwrap_or_default()
    });
    let rest = move || {
        (total.get() > limit.get()).then(|| {
            view! {
                <Button look=Look::Quiet on_press=move || limit.set(1_000)>
                    {format!("Show all {}", words::number(total.get_untracked()))}
                </Button>
            }
        })
    };
    view! {
        <Show when=move || { total.get() > 0 }>
            <Card title=LABEL aside=move || rest>
                <Listing
                    label=LABEL
                    query=refused
                    key={|it: &RefusedAgent| it.id}
                    columns
                    empty=nothing("No agent is being refused.")
                />
            </Card>
        </Show>
    }
}

fn columns() -> Vec<Column<RefusedAgent>> {
    vec![
        Column::new("Name", |it: RefusedAgent| name(it.name)).sorted_by("name"),
        Column::new("Dials from", |it: RefusedAgent| name(it.address)).sorted_by("address"),
        Column::new("Reason", |it: RefusedAgent| tag(it.reason.as_str())).sorted_by("reason"),
        Column::new("It was told", |it: RefusedAgent| muted(it.detail)).sorted_by("detail").prose(),
        Column::new("Last refused", |it: RefusedAgent| relative(it.last_at)).sorted_by("last_at"),
        Column::stable("Actions", admit_button).actions(),
    ]
}

fn admit_button(agent: Signal<RefusedAgent>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button
            needs=Action::AdmitAgents
            possible=move || agent.read().reason.admission().map_err(Problem::conflict)
            on_press=move || dialogs.open(admit_dialog, agent.get())
        >
            "Admit…"
        </Button>
    }
}

fn admit_dialog(agent: RefusedAgent) -> impl IntoView {
    let RefusedAgent { id, name, address, labels, replaces, .. } = agent;
    let groups = api::query::<Page<Group>>(|| "groups?limit=1000".into());
    let replace = replaces.is_some();
    let on_submit = async move |fields: Fields| {
        let admission = AgentAdmission { ids: vec![id], group: fields.optional("group")?, replace };
        Ok(api::post::<Outcome>("agent-admissions", &admission).await?.summary)
    };
    let labels = match words::list(labels.iter().map(|(key, value)| format!("{key}={value}"))) {
        none if none.is_empty() => "no labels".to_owned(),
        some => format!("the labels {some}"),
    };
    let effect = format!(
        "A process at {address} says that it is {name}, with {labels}. Admit it only if that host is \
         yours: it will connect by itself, receive checks and deliver its results."
    );
    let replacement = replaces.map(|old| {
        view! { <p>{format!("It replaces the agent {old}, whose secret is revoked.")}</p> }
    });
    let group = move || {
        let unset = if replace { "The same as before" } else { "No group" };
        let names = groups.with(|page| page.items.clone()).into_iter().flatten();
        let names = names.map(|it| (it.name.to_string(), it.name.to_string()));
        let options = [(String::new(), unset.to_owned())].into_iter().chain(names).collect();
        view! { <Choice label="Affinity group" name="group" options /> }
    };
    let (submit, look) = if replace { ("Replace", Look::Danger) } else { ("Admit", Look::Primary) };
    view! {
        <FormDialog title=format!("Admit {name}?") submit look on_submit>
            <p>{effect}</p>
            {replacement}
            {group}
        </FormDialog>
    }
}
