//! The steps of a rotation of the cloud's certificate authority.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::words::count;
use roost_model::{Authorities, Outcome};

use crate::api;
use crate::console::Console;
use crate::widgets::{Button, Fields, FormDialog, Look};

/// The buttons for the steps that can come next.
pub fn rotation_steps(authorities: Signal<Authorities>) -> AnyView {
    let dialogs = Console::current().dialogs;
    let is_rotating = Memo::new(move |_| authorities.read().next.is_some());
    let can_forget = Memo::new(move |_| {
        let all = authorities.read();
        all.next.is_none() && !all.retired.is_empty()
    });
    let retire = move || dialogs.open(retire_dialog, authorities.get().agents_behind);
    let forget = move || {
        let Authorities { agents_behind, tokens_behind, .. } = authorities.get();
        dialogs.open(forget_dialog, (agents_behind, tokens_behind));
    };
    view! {
        <Show when=move || { !is_rotating.get() }>
            <Button needs=Action::RotateAuthority on_press=move || dialogs.open(begin_dialog, ())>
                "Begin a rotation…"
            </Button>
        </Show>
        <Show when=move || is_rotating.get()>
            <Button needs=Action::RotateAuthority on_press=retire>
                "Retire the old authority…"
            </Button>
            <Button needs=Action::RotateAuthority on_press=move || dialogs.open(cancel_dialog, ())>
                "Cancel the rotation…"
            </Button>
        </Show>
        <Show when=move || can_forget.get()>
            <Button needs=Action::RotateAuthority on_press=forget>
                "Forget the retired…"
            </Button>
        </Show>
    }
    .into_any()
}

fn begin_dialog((): ()) -> impl IntoView {
    let on_submit =
        async move |_: Fields| Ok(api::post::<Outcome>("authority/rotation", &()).await?.summary);
    view! {
        <FormDialog title="Rotate the certificate authority?" submit="Begin" on_submit>
            <p>
                "Roost makes a new authority, and agents learn to trust both. Servers keep their \
                certificates until you retire the old authority."
            </p>
        </FormDialog>
    }
}

fn cancel_dialog((): ()) -> impl IntoView {
    let on_submit =
        async move |_: Fields| Ok(api::delete::<Outcome>("authority/rotation").await?.summary);
    view! {
        <FormDialog title="Cancel the rotation?" submit="Delete the new authority" on_submit>
            <p>"The new authority and its key are deleted, and the current one stays."</p>
        </FormDialog>
    }
}

fn retire_dialog(agents_behind: usize) -> impl IntoView {
    let on_submit =
        async move |_: Fields| Ok(api::post::<Outcome>("authority/retirement", &()).await?.summary);
    let agents = match agents_behind {
        0 => "Every agent has learned the new authority, and tokens keep working.".to_owned(),
        _ => format!(
            "Tokens keep working. So will the {} still waiting to learn the new authority.",
            count(agents_behind, "agent")
        ),
    };
    view! {
        <FormDialog title="Retire the old authority?" submit="Retire" look=Look::Danger on_submit>
            <p>"Servers change to the new authority, and the old key is deleted. This cannot be undone."</p>
            <p>{agents}</p>
            <p>
                "First give the new certificate to each browser, proxy and script that was given the old \
                one, or they will refuse the servers. That may include this browser."
            </p>
        </FormDialog>
    }
}

/// It forces only what the operator has been warned of.
fn forget_dialog((agents, tokens): (usize, usize)) -> impl IntoView {
    let force = agents + tokens > 0;
    let on_submit = async move |_: Fields| {
        Ok(api::delete::<Outcome>(&format!("authority/retired?force={force}")).await?.summary)
    };
    let effect = match force {
        true => format!(
            "{} and {} will no longer be able to verify the servers. Such an agent comes back when \
             it is started with a new agent token.",
            count(agents, "agent"),
            count(tokens, "token")
        ),
        false => "No agent or token depends on them.".to_owned(),
    };
    let submit = if force { "Forget, and cut them off" } else { "Forget" };
    view! {
        <FormDialog title="Forget the retired authorities?" submit look=Look::Danger on_submit>
            <p>"Servers stop presenting the endorsements of the retired authorities. This cannot \
                be undone."</p>
            <p>{effect}</p>
        </FormDialog>
    }
}
