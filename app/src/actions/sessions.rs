//! Seeing where a user is signed in, and ending those sessions.

use leptos::prelude::*;
use roost_model::{Outcome, Page, Session, UserName};

use crate::api;
use crate::console::Console;
use crate::widgets::{Button, Dialog, Keyed, Loaded, Look, muted, name, relative, tag};

/// The sessions of `user`, or else the caller's own.
pub fn sessions_dialog(user: Option<UserName>) -> AnyView {
    let (title, path) = match user {
        Some(user) => (format!("Sessions of {user}"), format!("users/{user}/sessions")),
        None => ("Your sessions".to_owned(), "me/sessions".to_owned()),
    };
    let listed = format!("{path}?limit=1000");
    let sessions = api::query::<Page<Session>>(move || listed.clone());
    let path = StoredValue::new(path);
    let draw = move |page: Signal<Page<Session>>| list(path, page);
    view! {
        <Dialog title>
            <Loaded query=sessions children=draw />
        </Dialog>
    }
    .into_any()
}

fn end(console: Console, path: String) {
    console.perform(async move { api::delete::<Outcome>(&path).await.map(|it| it.summary) });
}

fn list(path: StoredValue<String>, page: Signal<Page<Session>>) -> AnyView {
    let console = Console::current();
    let items = Signal::derive(move || page.read().items.clone());
    let draw = move |session: Signal<Session>| row(path, session);
    let has_others = Memo::new(move |_| page.read().items.iter().any(|it| !it.current));
    let has_current = Memo::new(move |_| page.read().items.iter().any(|it| it.current));
    let foot = move || {
        let words = match (has_others.get(), has_current.get()) {
            (true, true) => "End all other sessions",
            (true, false) => "End all sessions",
            (false, true) => return muted("You are signed in nowhere else."),
            (false, false) => return muted("They are signed in nowhere."),
        };
        let end_all = move || end(console, path.get_value());
        view! {
            <Button look=Look::Danger on_press=end_all>
                {words}
            </Button>
        }
        .into_any()
    };
    view! {
        <div class="form">
            <ul class="sessions">
                <Keyed items key={|it: &Session| it.id} children=draw />
            </ul>
            <div class="form-actions">{foot}</div>
        </div>
    }
    .into_any()
}

fn row(path: StoredValue<String>, session: Signal<Session>) -> AnyView {
    let console = Console::current();
    let Session { id, current, .. } = session.get_untracked();
    let action = if current {
        tag("this session")
    } else {
        let end_one = move || end(console, format!("{}/{id}", path.get_value()));
        view! {
            <Button look=Look::Danger on_press=end_one>
                "End"
            </Button>
        }
        .into_any()
    };
    view! { <li>{move || describe(session.get())} {action}</li> }.into_any()
}

fn describe(session: Session) -> AnyView {
    let Session { client, first_used_at, last_used_at, last_used_from, expires_at, .. } = session;
    let client = client.unwrap_or_else(|| "Unknown client".to_owned());
    let used = match last_used_at.zip(last_used_from) {
        Some((at, from)) => {
            view! { <span>"Last used " {relative(at)} " from " {name(from)}</span> }.into_any()
        }
        None => muted("No use is on record."),
    };
    let began = first_used_at.map(|at| view! { <span>"Began " {relative(at)} ". "</span> });
    let expires = expires_at.map(|at| view! { <span>"Expires " {relative(at)} "."</span> });
    view! {
        <div>
            <strong>{client}</strong>
            {used}
            <span class="muted">{began} {expires}</span>
        </div>
    }
    .into_any()
}
