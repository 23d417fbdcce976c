//! The form that creates or edits a check. It shows only the fields of the chosen kind and place.

mod request;

use leptos::ev::Event;
use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use roost_model::search::AgentField;
use roost_model::{
    Agent, Check, CheckKind, CheckName, CheckSpec, Group, GroupName, Page, RunsOn, words,
};

use self::request::{request_fields, request_in};
use super::definition::definition;
use super::limits::limit_fields;
use crate::actions::fields::{follow, name_in, options, text};
use crate::actions::original::Original;
use crate::actions::sites::{SITES_SHOWN, sites_field};
use crate::api::{self, State};
use crate::console::Console;
use crate::url::{self, Linked};
use crate::widgets::{Choice, Field, Fields, FormDialog, Loaded, check_search};

const FIRST_INTERVAL_MS: u64 = 30_000;

/// Edits the `present` check, or without one creates a check and goes to its page.
pub fn check_dialog(present: Option<Check>) -> impl IntoView {
    let passing = &["status", "agents", "elsewhere", "owner", "epoch", "since", "output"];
    let original = Original::of("checks", present.as_ref(), passing);
    let is_new = present.is_none();
    let (title, submit, name, spec) = match present {
        Some(Check { name, spec, .. }) => (format!("Edit {name}"), "Save", name.to_string(), spec),
        None => {
            let spec = CheckSpec { interval_ms: FIRST_INTERVAL_MS, ..CheckSpec::default() };
            ("New check".to_owned(), "Create", String::new(), spec)
        }
    };
    let kind = RwSignal::new(spec.kind);
    let spec = StoredValue::new(spec);
    let navigate = use_navigate();
    let visit = Callback::new(move |href: String| navigate(&href, NavigateOptions::default()));

    let on_submit = async move |fields: Fields| {
        let name: CheckName = name_in(&fields)?;
        let mut definition = definition(fields.required("kind")?, |field| fields.verbatim(field));
        if fields.has("method") {
            definition.extend(request_in(|field| fields.verbatim(field), &spec.get_value())?);
        }
        if fields.has(SITES_SHOWN) {
            definition.insert("sites".into(), fields.all("sites").into());
        }
        if !is_new {
            original.confirm().await?;
            api::put::<Check>(&format!("checks/{name}"), &definition).await?;
            return Ok(format!("Saved {name}."));
        }
        api::put::<Check>(&format!("checks/{name}?create=true"), &definition).await?;
        visit.try_run(name.href());
        Ok(format!("Created {name}."))
    };
    let kinds = [
        (CheckKind::Http, "HTTP request"),
        (CheckKind::Tcp, "TCP connection"),
        (CheckKind::Host, "Host resources"),
        (CheckKind::Plugin, "Nagios plugin"),
    ];
    let (interval, timeout, alert_after) = spec
        .with_value(|it| (it.interval_ms.to_string(), text(it.timeout_ms), text(it.alert_after)));

    view! {
        <FormDialog title submit on_submit>
            <div class="field-row check-form">
                <Field label="Name" name="name" value=name required=true readonly=!is_new />
                <div class="field" on:change=follow(kind)>
                    <Choice
                        label="Kind"
                        name="kind"
                        options=options(kinds)
                        value=kind.get_untracked().as_str()
                    />
                </div>
            </div>
            {move || target_fields(kind.get(), &spec.read_value())}
            <Place kind spec />
            <div class="field-row">
                <Field label="Interval (ms)" name="interval_ms" kind="number" value=interval />
                <Field
                    label="Timeout (ms)"
                    name="timeout_ms"
                    kind="number"
                    value=timeout
                    placeholder="10000"
                />
            </div>
            <Field
                label="Alert after"
                name="alert_after"
                kind="number"
                value=alert_after
                placeholder="3"
                hint="How many bad results in a row open an alert."
            />
            {move || limit_fields(kind.get(), &spec.read_value())}
        </FormDialog>
    }
}

fn target_fields(kind: CheckKind, spec: &CheckSpec) -> Option<AnyView> {
    let hint = match kind {
        CheckKind::Http => {
            "A URL, such as https://example.com/health?key=${secret:NAME}. Redirects are not followed."
        }
        CheckKind::Tcp => "A host and a port, such as db.example.com:5432.",
        CheckKind::Plugin => {
            "A program in the agent's plugin folder, with its arguments, such as check_users -w 5 \
             -c 10. No shell is involved. An argument may hold ${secret:NAME}."
        }
        CheckKind::Host => return None,
    };
    let value = if kind == spec.kind { spec.target.clone() } else { String::new() };
    let (status, body) = (text(spec.expect_status), text(spec.body_contains.as_ref()));
    let expectations = (kind == CheckKind::Http).then(|| {
        view! {
            <div class="field-row">
                <Field
                    label="Expected status"
                    name="expect_status"
                    kind="number"
                    value=status
                    placeholder="any below 400"
                />
                <Field label="Body text" name="body_contains" value=body placeholder="any" />
            </div>
            {request_fields(spec)}
        }
    });
    Some((view! { <Field label="Target" name="target" value hint /> }, expectations).into_any())
}

/// Where it runs. Only what probes from afar can be a monitor.
#[component]
fn Place(kind: RwSignal<CheckKind>, spec: StoredValue<CheckSpec>) -> impl IntoView {
    let place = RwSignal::new(spec.read_value().runs_on);
    let is_remote = Memo::new(move |_| matches!(kind.get(), CheckKind::Http | CheckKind::Tcp));
    let is_monitor = Memo::new(move |_| is_remote.get() && place.get() == RunsOn::Cloud);
    let choice = move || {
        let places = [(RunsOn::Agents, "Agents"), (RunsOn::Cloud, "One server, as a monitor")];
        view! {
            <div class="field" on:change=follow(place)>
                <Choice
                    label="Runs on"
                    name="runs_on"
                    options=options(places)
                    value=place.get_untracked().as_str()
                />
            </div>
        }
    };
    let caller = Console::current().caller;
    let detail = move || {
        let CheckSpec { group, query, .. } = spec.get_value();
        let query = query.or_else(|| caller.read_untracked().group_term());
        let is_monitor = is_monitor.get();
        untrack(|| if is_monitor { group_field(group) } else { query_field(text(query)) })
    };
    let sites = move || is_monitor.get().then(|| untrack(|| sites_field(spec.get_value().sites)));
    view! {
        <div class="field-row place-row">{move || is_remote.get().then(choice)} {detail}</div>
        {sites}
    }
}

fn group_field(present: Option<GroupName>) -> AnyView {
    let groups = api::query::<Page<Group>>(|| "groups?limit=1000".into());
    let choice = move |groups: Signal<Page<Group>>| {
        let all = groups.get().items.into_iter().map(|it| it.name.to_string());
        let all = all.map(|name| (name.clone(), name));
        let options = [(String::new(), "None".to_owned())].into_iter().chain(all).collect();
        view! {
            <Choice
                label="Preferred group"
                name="group"
                options
                value=text(present.as_ref())
                hint="If the monitor's server fails, another server takes it over."
            />
        }
    };
    view! { <Loaded query=groups children=choice /> }.into_any()
}

/// The query, over a count of the agents that it picks as it is typed.
fn query_field(value: String) -> AnyView {
    let search = RwSignal::new(value.clone());
    let mistake = RwSignal::new(None::<String>);
    let picked = api::query::<Page<Agent>>(move || {
        url::with_query("agents", [("q", search.read().as_str()), ("limit", "5")])
    });
    let typed = move |event: Event| {
        let text = event_target_value(&event);
        let problem = check_search::<AgentField>(&text).err();
        if problem.is_none() {
            search.set(text);
        }
        mistake.set(problem.map(|problem| problem.detail));
    };
    let preview = move || {
        mistake.get().unwrap_or_else(|| match picked.state() {
            State::Ready(page) => picks(&page.read()),
            State::Loading => "Counting…".into(),
            State::Failed(problem) => problem.detail,
        })
    };
    view! {
        <div class="field" on:input=typed>
            <Field
                label="Query"
                name="query"
                value
                placeholder="every agent"
                hint="As in a search: role=web group:east"
            />
            <output class="note" aria-label="Agents that match">
                {preview}
            </output>
        </div>
    }
    .into_any()
}

fn picks(Page { items, total }: &Page<Agent>) -> String {
    let names = items.iter().map(|agent| &agent.name);
    let count = words::count(*total, "agent");
    match total {
        0 => "Matches no agent now.".into(),
        _ if *total == items.len() => format!("Matches {count}: {}.", words::list(names)),
        _ => format!("Matches {count}, such as {}.", words::list(names.take(2))),
    }
}
