//! The form and its fields. The browser owns what is typed, so no live update can reset it.

use std::fmt::Display;
use std::str::FromStr;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::{Problem, Severity};
use web_sys::FormData;

use super::{Fault, Look, Notice, Refusal};
use crate::console::Console;

/// What a form held when it was submitted.
pub struct Fields(FormData);

impl Fields {
    /// What a form holds now.
    pub fn of(form: &web_sys::HtmlFormElement) -> Option<Self> {
        FormData::new_with_form(form).ok().map(Self)
    }

    /// Whether the form showed a field.
    pub fn has(&self, name: &str) -> bool {
        self.0.has(name)
    }

    /// A field exactly as it was typed.
    pub fn verbatim(&self, name: &str) -> String {
        self.0.get(name).as_string().unwrap_or_default()
    }

    /// The values of the ticked checkboxes of one name.
    pub fn all(&self, name: &str) -> Vec<String> {
        self.0.get_all(name).iter().filter_map(|value| value.as_string()).collect()
    }

    /// A field as one of the model's types, which state their own rules when they refuse.
    pub fn required<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T, Problem> {
        self.verbatim(name).trim().parse().map_err(|rule| Problem::invalid(format!("{rule}.")))
    }

    pub fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Problem> {
        let given = !self.verbatim(name).trim().is_empty();
        given.then(|| self.required(name)).transpose()
    }
}

#[component]
pub fn Form<F>(
    /// The words on the button.
    submit: &'static str,
    #[prop(default = Look::Primary)] look: Look,
    on_submit: F,
    children: Children,
) -> impl IntoView
where
    F: AsyncFn(Fields) -> Result<(), Problem> + Clone + 'static,
{
    let on_submit = move |fields| {
        let on_submit = on_submit.clone();
        async move { on_submit(fields).await }.boxed_local()
    };
    form(submit, look, Box::new(on_submit), children)
}

type Submit = Box<dyn Fn(Fields) -> LocalBoxFuture<'static, Result<(), Problem>>>;

/// Not generic, so that the wasm holds it only once.
fn form(submit: &'static str, look: Look, on_submit: Submit, children: Children) -> impl IntoView {
    // Until the wasm has arrived, there is nothing to submit to.
    let ready = RwSignal::new(false);
    Effect::new(move || ready.set(true));
    let busy = RwSignal::new(false);
    let refusal = RwSignal::new(None::<Problem>);
    Refusal::provide(refusal);

    let send = move |event: SubmitEvent| {
        event.prevent_default();
        let Ok(data) = FormData::new_with_form(&event_target(&event)) else { return };
        if busy.get_untracked() {
            return;
        }
        busy.set(true);
        let submitted = on_submit(Fields(data));
        spawn_local(async move {
            refusal.try_set(submitted.await.err());
            busy.try_set(false);
        });
    };
    let explain = |refusal: Problem| {
        let marked = "Nothing was changed. Correct the fields that are marked.";
        let detail = if refusal.errors.is_empty() { refusal.detail } else { marked.into() };
        view! {
            <div role="alert">
                <Notice tone=Severity::Critical>
                    <p>{detail}</p>
                </Notice>
            </div>
        }
    };
    let cancel = use_context::<Console>().map(|console| {
        view! {
            <button type="button" class="button" on:click=move |_| console.dialogs.close()>
                "Cancel"
            </button>
        }
    });

    view! {
        <form class="form" method="post" on:submit=send>
            {children()}
            {move || refusal.get().map(explain)}
            <div class="form-actions">
                {cancel}
                <button
                    class="button"
                    data-look=look.as_str()
                    disabled=move || !ready.get()
                    aria-busy=move || busy.get().to_string()
                >
                    {submit}
                </button>
            </div>
        </form>
    }
}

#[component]
pub fn Field(
    label: &'static str,
    name: &'static str,
    #[prop(optional, into)] value: String,
    #[prop(optional, into)] hint: String,
    /// What leaving it empty means.
    #[prop(optional)]
    placeholder: Option<&'static str>,
    /// The `type` of the input.
    #[prop(default = "text")]
    kind: &'static str,
    #[prop(default = "off")] autocomplete: &'static str,
    #[prop(optional)] required: bool,
    #[prop(optional)] readonly: bool,
    #[prop(optional)] autofocus: bool,
) -> impl IntoView {
    let control = view! {
        <input
            id=control_id(name)
            name=name
            type=kind
            value=value
            placeholder=placeholder
            required=required
            readonly=readonly
            autofocus=autofocus
            autocomplete=autocomplete
            autocapitalize="none"
            spellcheck="false"
            aria-describedby=hint_id(name)
            aria-invalid=Fault::of(name).invalid()
        />
    };
    labelled(label, name, hint, control.into_any())
}

/// A choice among `options`, each a value and its words. The default is `value`, or the first.
#[component]
pub fn Choice(
    label: &'static str,
    name: &'static str,
    options: Vec<(String, String)>,
    #[prop(optional, into)] value: String,
    #[prop(optional, into)] hint: String,
) -> impl IntoView {
    let option = |(it, words): (String, String)| {
        let selected = it == value;
        view! {
            <option value=it selected=selected>
                {words}
            </option>
        }
    };
    let control = view! {
        <select
            id=control_id(name)
            name=name
            aria-describedby=hint_id(name)
            aria-invalid=Fault::of(name).invalid()
        >
            {options.into_iter().map(option).collect_view()}
        </select>
    };
    labelled(label, name, hint, control.into_any())
}

fn labelled(
    label: &'static str,
    name: &'static str,
    hint: String,
    control: AnyView,
) -> impl IntoView {
    view! {
        <div class="field">
            <label for=control_id(name)>{label}</label>
            {control}
            {Fault::of(name).or_hint(hint_id(name), label, hint)}
        </div>
    }
}

fn control_id(name: &str) -> String {
    format!("field-{name}")
}

fn hint_id(name: &str) -> String {
    format!("hint-{name}")
}
