//! The two pages that are open to anyone: signing in, and the one-time link that sets a password.

use leptos::prelude::*;
use roost_model::{Caller, Invitation, Problem, SHORTEST_PASSWORD, Severity, SignIn, TokenSignIn};

use crate::api::{self, State};
use crate::browser;
use crate::url::{self, PageState};
use crate::widgets::{Brand, Command, Field, Fields, Form, Loaded, Notice};

/// `next` if it is a path on this host. Browsers read `//host` and `/\host` as another, and drop
/// tabs and line breaks before they look.
fn local(next: &str) -> &str {
    let is_trick = next.starts_with("//") || next.contains(|c: char| c == '\\' || c.is_control());
    if next.starts_with('/') && !is_trick { next } else { "/" }
}

async fn enter(path: &str, fields: &Fields, next: &str) -> Result<(), Problem> {
    let sign_in =
        SignIn { name: fields.required("name")?, password: fields.verbatim("password").into() };
    api::post::<Caller>(path, &sign_in).await?;
    browser::load(local(next));
    Ok(())
}

#[component]
pub fn SignInPage() -> impl IntoView {
    let next = untrack(|| PageState::current().text("next"));
    let for_a_screen =
        (next.split('?').next() == Some(url::WALL)).then(|| token_form(next.clone()));
    let on_submit = async move |fields: Fields| enter("sign-in", &fields, &next).await;
    view! {
        <SignInCard title="Sign in">
            <Form submit="Sign in" on_submit>
                <Field
                    label="Name"
                    name="name"
                    autocomplete="username"
                    autofocus=true
                    required=true
                />
                <Field
                    label="Password"
                    name="password"
                    kind="password"
                    autocomplete="current-password"
                    required=true
                />
            </Form>
            <NewLink lead="First time here, or lost your password?" />
            {for_a_screen}
        </SignInCard>
    }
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
fn NewLink(lead: &'static str) -> impl IntoView {
    view! {
        <details>
            <summary>{lead}</summary>
            <p>
                "An admin can invite you, or reset your password. There is no default password. On a server's host, this prints a one-time link for a new admin:"
            </p>
            <Command text="roost user link --data-dir DIR" />
        </details>
    }
}

#[component]
fn SignInCard(title: &'static str, children: Children) -> impl IntoView {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signing_in_never_leads_to_another_host() {
        assert_eq!(local("/agents?q=web"), "/agents?q=web");
        for next in
            ["", "agents", "//x.invalid", "/\\x.invalid", "/\t/x.invalid", "https://x.invalid"]
        {
            assert_eq!(local(next), "/");
        }
    }
}
