//! The pages that a sign-in passes through: the return from the identity provider, and the approval of `roost login`.

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::{Caller, LoginRequest, NextStep, Problem, ProviderCallback, Secret, Severity};

use super::sign_in::SignInCard;
use crate::url::{self, PageState};
use crate::widgets::{Command, Fields, Form, Notice};
use crate::{api, browser};

#[component]
pub fn CallbackPage() -> impl IntoView {
    let page = PageState::current();
    let refusal = RwSignal::new(None::<Problem>);
    Effect::new(move || {
        let callback = untrack(|| ProviderCallback {
            state: page.text("state"),
            code: page.parsed::<String>("code").map(Secret::from),
            error: page.parsed("error"),
            error_description: page.parsed("error_description"),
        });
        spawn_local(async move {
            match api::post::<NextStep>("sign-in/callback", &callback).await {
                // This page works once, so the browser's Back button must not lead to it.
                Ok(next) => _ = location().replace(&next.url),
                Err(problem) => _ = refusal.try_set(Some(problem)),
            }
        });
    });
    let outcome = move || match refusal.get() {
        Some(problem) => refused(problem.detail),
        None => view! { <p role="status">"Signing you in…"</p> }.into_any(),
    };
    view! { <SignInCard title="Single sign-on">{outcome}</SignInCard> }
}

fn refused(detail: String) -> AnyView {
    view! {
        <div role="alert">
            <Notice tone=Severity::Critical>
                <p>{detail}</p>
            </Notice>
        </div>
        <a class="button" href=url::SIGN_IN rel="external">
            "Go to sign-in"
        </a>
    }
    .into_any()
}

#[component]
pub fn LoginPage() -> impl IntoView {
    let page = PageState::current();
    let (code, request) = untrack(|| {
        let request = LoginRequest { challenge: page.text("challenge"), port: page.parsed("port") };
        (page.text("code"), request)
    });
    // Whatever else a link may carry must not be offered for pasting into a terminal.
    let is_code = !code.is_empty() && code.chars().all(|c| c.is_ascii_hexdigit() || c == '.');
    let step = if is_code { code_to_paste(code) } else { approval(request) };
    view! { <SignInCard title="Sign the command line in">{step}</SignInCard> }
}

fn approval(request: LoginRequest) -> AnyView {
    let who = api::first::<Caller>("me").map_or("you".to_owned(), |caller| caller.name);
    let effect = format!(
        "The command line will be able to act as {who} for up to 12 hours. It will say when its session ends, which can be much sooner."
    );
    let on_submit = async move |_: Fields| -> Result<(), Problem> {
        browser::load(&api::post::<NextStep>("me/logins", &request).await?.url);
        Ok(())
    };
    view! {
        <Form submit="Approve" on_submit>
            <p>{effect}</p>
            <p>"Approve only if you have just run roost login yourself. Otherwise close this page."</p>
        </Form>
    }
    .into_any()
}

fn code_to_paste(code: String) -> AnyView {
    view! {
        <p>"Paste this code into your own terminal within 2 minutes. Do not give it to anyone who asks for it."</p>
        <Command text=code />
    }
    .into_any()
}
