//! The two pages that are open to anyone: signing in, and the one-time link that sets a password.

use leptos::prelude::*;
use roost_model::{
    Caller, Invitation, NextStep, Problem, ProviderSignIn, SHORTEST_PASSWORD, Severity, SignIn,
    SignInMethods, TokenSignIn, local_path,
};

use crate::api::{self, State};
use crate::browser;
use crate::url::{self, PageState};
use crate::widgets::{Brand, Command, Field, Fields, Form, Loaded, Look, Notice};

async fn enter(path: &str, fields: &Fields, next: &str) -> Result<(), Problem> {
    let sign_in =
        SignIn { name: fields.required("name")?, password: fields.verbatim("password").into() };
    api::post::<Caller>(path, &sign_in).await?;
    browser::load(local_path(next));
    Ok(())
}

#[component]
pub fn SignInPage() -> impl IntoView {
    let next = untrack(|| PageState::current().text("next"));
    let for_a_screen =
        (next.split('?').next() == Some(url::WALL)).then(|| token_form(next.clone()));
    let methods = api::first::<SignInMethods>("sign-in/methods");
    let SignInMethods { password, provider } =
        methods.unwrap_or(SignInMethods { password: true, provider: None });
    let look = if provider.is_some() { Look::Plain } else { Look::Primary };
    let by_provider = provider.map(|provider| provider_form(provider, next.clone()));
    let by_password = password.then(|| password_form(next, look));
    let lead = match password {
        true => "First time here, or lost your password?",
        false => "Is single sign-on not working?",
    };
    let advice = match password {
        true => "An admin can invite you, or reset your password. There is no default password.",
        false => "Password sign-in is turned off.",
    };
    view! {
        <SignInCard title="Sign in">
            {by_provider}
            {by_password}
            <NewLink lead advice />
            {for_a_screen}
        </SignInCard>
    }
}

fn provider_form(provider: String, next: String) -> AnyView {
    let on_submit = async move |_: Fields| -> Result<(), Problem> {
        let request = ProviderSignIn { next: next.clone() };
        browser::load(&api::post::<NextStep>("sign-in/provider", &request).await?.url);
        Ok(())
    };
    let lead = format!("Use your account at {provider}.");
    view! {
        <Form submit="Use single sign-on" on_submit>
            <p>{lead}</p>
        </Form>
    }
    .into_any()
}

fn password_form(next: String, look: Look) -> AnyView {
    let on_submit = async move |fields: Fields| enter("sign-in", &fields, &next).await;
    view! {
        <Form submit="Sign in" look on_submit>
            <Field label="Name" name="name" autocomplete="username" autofocus=true required=true />
            <Field
                label="Password"
                name="password"
                kind="password"
                autocomplete="current-password"
                required=true
            />
        </Form>
    }
    .into_any()
}

/// A sign-in ends after a week, so a screen that nobody attends takes a token.
fn token_form(wall: String) -> AnyView {
    let on_submit = async move |fields: Fields| -> Result<(), Problem> {
        let token = fields.verbatim("token").trim().into();
        api::post::<Caller>("sign-in/token", &TokenSignIn { token }).await?;
        browser::load(&wall);
        Ok(())
    };
    view! {
        <h2>"For a screen that stays on"</h2>
        <Form submit="Show the wall" on_submit>
            <Field
                label="Viewer's token"
                name="token"
                kind="password"
                required=true
                hint="The screen works until the token expires or is revoked. This command makes one:"
            />
            <Command text="roost token create --role viewer --name wall --expires never" />
        </Form>
    }
    .into_any()
}

#[component]
pub fn WelcomePage(secret: String) -> impl IntoView {
    let secret: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let path = StoredValue::new(format!("invitations/{secret}"));
    let invitation = api::query::<Invitation>(move || path.get_value());
    let on_submit = async move |fields: Fields| enter(&path.get_value(), &fields, "/").await;
    let form = move |invitation: Signal<Invitation>| {
        let Invitation { name, role, resets_password, .. } = invitation.get();
        let lead = match &name {
            Some(name) if resets_password => format!(
                "This link resets the password of {name}, and signs them out everywhere else. It works once."
            ),
            Some(name) => format!("Choose a password for {name}. This link works once."),
            None => {
                format!("Choose the name and the password of a new {role}. This link works once.")
            }
        };
        let fixed = name.is_some();
        view! {
            <Form submit="Save and sign in" on_submit>
                <p>{lead}</p>
                <Field
                    label="Name"
                    name="name"
                    value=name.map(|name| name.to_string()).unwrap_or_default()
                    autocomplete="username"
                    autofocus=true
                    required=true
                    readonly=fixed
                />
                <Field
                    label="Password"
                    name="password"
                    kind="password"
                    autocomplete="new-password"
                    required=true
                    hint=format!("At least {SHORTEST_PASSWORD} characters.")
                />
            </Form>
        }
    };
    view! {
        <SignInCard title="Welcome">
            {move || match invitation.state() {
                State::Failed(problem) if problem.status < 500 => spent(problem),
                _ => view! { <Loaded query=invitation children=form /> }.into_any(),
            }}
        </SignInCard>
    }
}

fn spent(problem: Problem) -> AnyView {
    api::FirstPaint::mark_not_found();
    view! {
        <Notice tone=Severity::Warning>
            <p>{problem.detail}</p>
        </Notice>
        <a class="button" href=url::SIGN_IN rel="external">
            "Go to sign-in"
        </a>
    }
    .into_any()
}

#[component]
fn NewLink(lead: &'static str, advice: &'static str) -> impl IntoView {
    let advice = format!(
        "{advice} Run as root on a server's host, this prints a one-time link for a new admin:"
    );
    view! {
        <details>
            <summary>{lead}</summary>
            <p>{advice}</p>
            <Command text="roost user link --config /etc/roost/server.toml" />
            <p>"If no such file names the database, give the server's --data-dir or --database-url instead."</p>
        </details>
    }
}

#[component]
pub fn SignInCard(title: &'static str, children: Children) -> impl IntoView {
    view! {
        <main class="sign-in">
            <Brand />
            <div class="card">
                <h1>{title}</h1>
                {children()}
            </div>
        </main>
    }
}
