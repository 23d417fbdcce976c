//! Sending a command to this cloud's agents, and following it.

pub mod form;
pub mod progress;

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use roost_model::Command;
use roost_model::action::Action;

use self::form::{CommandFields, command_in};
use crate::api;
use crate::console::Console;
use crate::widgets::{Button, Dialog, Fields, Form, Icon, Look};

#[component]
pub fn SendButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button
            look=Look::Primary
            icon=Icon::Send
            needs=Action::SendCommands
            on_press=move || dialogs.open(send_dialog, ())
        >
            "Send a command"
        </Button>
    }
}

fn send_dialog((): ()) -> impl IntoView {
    let (dialogs, navigate) = (Console::current().dialogs, use_navigate());
    let show = Callback::new(move |path: String| navigate(&path, NavigateOptions::default()));
    let on_submit = async move |fields: Fields| {
        let sent: Command = api::post("commands", &command_in(&fields)?).await?;
        show.try_run(format!("/commands/{}", sent.summary.id));
        dialogs.close();
        Ok(())
    };
    view! {
        <Dialog title="Send a command">
            <Form submit="Send" on_submit>
                <CommandFields />
            </Form>
        </Dialog>
    }
}
