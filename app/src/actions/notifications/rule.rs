//! The form that creates or edits a rule: which alerts, and where they go.

use leptos::prelude::*;
use roost_model::search::uncovered_alerts;
use roost_model::words::exact_span;
use roost_model::{
    Destination, Page, Problem, Rule, RuleName, RuleSpec, Saved, SavedPage, Secret, Severity,
};

use super::last_day::last_day;
use super::secret::{conclude, secret_field, url_field};
use crate::actions::fields::{follow, headings, name_in, names, path_of, saved, text};
use crate::actions::original::Original;
use crate::api;
use crate::console::Console;
use crate::widgets::{Choice, Dialog, Field, Fields, Form, Loaded, Notice, name};

pub fn rule_dialog(present: Option<Rule>) -> impl IntoView {
    let console = Console::current();
    let original = Original::of("rules", present.as_ref(), &["broken", "search_query"]);
    let is_new = present.is_none();
    let name = present.as_ref().map(|it| it.name.clone());
    let (title, submit) = headings("rule", name.as_ref());

    let on_submit = async move |fields: Fields| {
        let name: RuleName = name_in(&fields)?;
        // The choices arrive after the form does, and without them it would mean something else.
        if !(fields.has("search") && fields.has("destination")) {
            return Err(Problem::unavailable("The form has not loaded yet. Try again."));
        }
        let spec = RuleSpec {
            query: fields.optional("query")?,
            search: fields.optional("search")?,
            destination: fields.optional("destination")?,
            webhook: fields.optional::<String>("webhook")?.map(Secret::from),
            secret: fields.optional::<String>("secret")?.map(Secret::from),
            remind_ms: fields.optional("remind_ms")?,
            runbook_url: fields.optional("runbook_url")?,
        };
        original.confirm().await?;
        let made: Rule = api::put(&path_of("rules", &name, is_new), &spec).await?;
        conclude(console, saved(name, is_new), made.secret);
        Ok(())
    };

    view! {
        <Dialog title>
            <Form submit on_submit>
                <Field label="Name" name="name" value=text(name) required=true readonly=!is_new />
                {which_alerts(present.as_ref())}
                {where_to(present.as_ref())}
                {reminder_and_runbook(present.as_ref())}
            </Form>
        </Dialog>
    }
}

fn which_alerts(present: Option<&Rule>) -> AnyView {
    let searches = api::query::<Page<Saved>>(|| "searches?limit=1000".into());
    let search = RwSignal::new(text(present.and_then(|it| it.search.as_ref())));
    let query = text(present.and_then(|it| it.query.as_ref()));
    let typed = RwSignal::new(query.clone());
    let kept = present
        .and_then(|it| it.search.as_ref().map(ToString::to_string).zip(it.search_query.clone()));
    let in_force = Signal::derive(move || match (search.get(), &kept) {
        (none, _) if none.is_empty() => typed.get(),
        (name, Some((kept, query))) if name == *kept => query.clone(),
        (name, _) => {
            // The caller's own goes before a shared one of the same name.
            let named = |all: &Page<Saved>| {
                let named = all.items.iter().filter(|it| it.name.as_str() == name);
                named.min_by_key(|it| it.spec.shared).map(|it| it.spec.query.clone())
            };
            searches.with(named).flatten().unwrap_or_default()
        }
    });
    let meaning = move || {
        (!search.read().is_empty())
            .then(|| view! { <p class="note">"Its query: " {name(in_force.get())}</p> })
    };
    let choice = move |searches: Signal<Page<Saved>>| {
        let value = search.get();
        let usable =
            searches.get().items.into_iter().filter(|it| it.spec.page == SavedPage::Alerts);
        let mut options = names(usable.map(|it| it.name.to_string()), &value);
        options.insert(0, (String::new(), "None: use a query".into()));
        view! {
            <div class="field" on:change=follow(search)>
                <Choice label="Saved search" name="search" options value />
            </div>
        }
    };
    let query = move || {
        search.read().is_empty().then(|| {
            view! {
                <Field
                    label="Query"
                    name="query"
                    value=query.clone()
                    placeholder="every alert"
                    hint="As on the Alerts page, such as severity:critical."
                    on:input=follow(typed)
                />
            }
        })
    };
    let coverage = coverage(present.map(|it| it.name.clone()), in_force);
    (
        view! { <Loaded query=searches children=choice /> },
        query,
        meaning,
        last_day(in_force),
        coverage,
    )
        .into_any()
}

/// Warns if, with this `query` in the rule that is being `edited`, no rule would tell of a dead server.
fn coverage(edited: Option<RuleName>, query: Signal<String>) -> AnyView {
    let rules = api::query::<Page<Rule>>(|| "rules?limit=1000".into());
    let warning = Memo::new(move |_| {
        let others = rules.with(|all| all.items.clone())?.into_iter();
        let others = others.filter(|it| Some(&it.name) != edited.as_ref() && it.broken.is_none());
        let queries =
            others.map(|it| it.search_query.or(it.query).unwrap_or_default()).chain([query.get()]);
        uncovered_alerts(&Vec::from_iter(queries.filter_map(|query| query.parse().ok())))
    });
    let notice = |warning: String| {
        view! {
            <Notice tone=Severity::Warning>
                <p>{warning}</p>
            </Notice>
        }
    };
    (move || warning.get().map(notice)).into_any()
}

fn reminder_and_runbook(present: Option<&Rule>) -> AnyView {
    let remind_ms = present.and_then(|it| it.remind_ms);
    let mut pauses = [5, 15, 30, 60, 240, 1_440].map(|minutes: u64| minutes * 60_000).to_vec();
    pauses.extend(remind_ms.filter(|ms| !pauses.contains(ms)));
    let pauses = pauses.into_iter().map(|ms| (ms.to_string(), format!("Every {}", exact_span(ms))));
    let options = Vec::from_iter([(String::new(), "Never".to_owned())].into_iter().chain(pauses));
    let runbook = text(present.and_then(|it| it.runbook_url.as_ref()));
    view! {
        <div class="field-row">
            <Choice label="Remind" name="remind_ms" options value=text(remind_ms) hint="Until it is acknowledged." />
            <Field label="Runbook" name="runbook_url" value=runbook placeholder="none" hint="A URL. It can hold {check} and {kind}." />
        </div>
    }
    .into_any()
}

fn where_to(present: Option<&Rule>) -> AnyView {
    let destinations = api::query::<Page<Destination>>(|| "destinations?limit=1000".into());
    let present = present.map(|it| text(it.destination.as_ref()));
    let has_webhook = present.as_deref() == Some("");
    let choice = move |destinations: Signal<Page<Destination>>| {
        let listed = destinations.get().items.into_iter().map(|it| it.name.to_string());
        let mut options = names(listed, present.as_deref().unwrap_or_default());
        let value = text(present.as_ref().or(options.first().map(|(first, _)| first)));
        options.push((String::new(), "A webhook of its own".into()));
        let chosen = RwSignal::new(value.clone());
        let webhook = move || {
            let hint =
                "Roost sends a POST to this URL for each alert. The URL is never shown again.";
            let fields = || (url_field("webhook", hint, has_webhook), secret_field(has_webhook));
            chosen.read().is_empty().then(fields)
        };
        view! {
            <div class="field" on:change=follow(chosen)>
                <Choice label="Destination" name="destination" options value />
            </div>
            {webhook}
        }
    };
    view! { <Loaded query=destinations children=choice /> }.into_any()
}
