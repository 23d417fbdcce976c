//! Sending a command to this cloud's agents, and following it.

pub mod form;
pub mod progress;
pub mod replies;

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use roost_model::action::Action;
use roost_model::{Command, NewCommand};

use self::form::{CommandFields, command_in};
use crate::api::Proposal;
use crate::console::Console;
use crate::preview::{Previewed, Room};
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

pub(super) fn send_dialog((): ()) -> impl IntoView {
    let (dialogs, navigate) = (Console::current().dialogs, use_navigate());
    let show = Callback::new(move |path: String| navigate(&path, NavigateOptions::default()));
    let typed = RwSignal::new(None::<NewCommand>);
    let previewed = Previewed::following(move || {
        let command = typed.get().filter(|command| command.instruction.moves_agents())?;
        Some(Proposal::post("commands", &command))
    });
    let on_submit = async move |fields: Fields| {
        let command = command_in(&fields)?;
        let proposal = Proposal::post("commands", &command);
        typed.set(Some(command));
        let sent: Command = previewed.make(&proposal).await?;
        show.try_run(format!("/commands/{}", sent.summary.id));
        dialogs.close();
        Ok(())
    };
    view! {
        <Dialog title="Send a command">
            <Form submit="Send" on_submit>
                <CommandFields typed />
                {previewed.view(Room::Dialog)}
            </Form>
        </Dialog>
    }
}
