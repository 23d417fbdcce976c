//! Adding and removing agents.

use std::collections::HashSet;

use leptos::prelude::*;
use leptos::task::spawn_local;
use roost_model::action::Action;
use roost_model::{
    AgentName, AgentRemoval, Group, IssuedToken, NewToken, Outcome, Page, Problem, Role, Server,
    Severity, enrolment_command, words,
};

use super::enrolment::{enrolment_fields, with_enrolment};
use super::use_retreat;
use crate::api::{self, Proposal};
use crate::console::Console;
use crate::preview::{Previewed, Room};
use crate::regroup::Selection;
use crate::tables::agents::names_of_all;
use crate::url::PageState;
use crate::widgets::{
    Button, Choice, Command, Dialog, Empty, Fields, Form, FormDialog, Icon, Loaded, Look, Notice,
    moment,
};

const TOKEN_NAME: &str = "enrolment";

#[component]
pub fn AddAgentButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button
            look=Look::Primary
            icon=Icon::Plus
            needs=Action::ManageAccess
            on_press=move || dialogs.open(add_dialog, ())
        >
            "Add agent"
        </Button>
    }
}

/// What a page of agents shows in a cloud that has none.
#[component]
pub fn NoAgents() -> impl IntoView {
    view! {
        <Empty icon=Icon::Agents title="No agents yet">
            <p>
                "An agent runs on each host that you watch. It connects to a server, and enrols \
                 with a token."
            </p>
            <Command text=r#"roost agent --name "$(hostname)" --server URL --token TOKEN"# />
            <AddAgentButton />
        </Empty>
    }
}

pub(super) fn add_dialog((): ()) -> impl IntoView {
    let groups = api::query::<Page<Group>>(|| "groups?limit=1000".into());
    let issued = RwSignal::new(None::<(IssuedToken, String)>);
    let on_submit = async move |fields: Fields| {
        let servers: Page<Server> = api::get("servers?limit=1000").await?;
        let no_server = || {
            Problem::conflict("No server accepts agents now. Set one to normal, then try again.")
        };
        if !servers.items.iter().any(Server::accepts_agents) {
            return Err(no_server());
        }
        let name = TOKEN_NAME.parse().map_err(Problem::invalid)?;
        // Someone who comes in by single sign-on cannot own a token.
        let cloud_owned = api::get::<roost_model::OwnAccount>("me/account").await?.issuer.is_some();
        let request =
            with_enrolment(&fields, NewToken { cloud_owned, ..NewToken::new(name, Role::Agent) })?;
        let token: IssuedToken = api::post("tokens", &request).await?;
        let command =
            enrolment_command(&servers.items, token.token.expose()).ok_or_else(no_server)?;
        issued.try_set(Some((token, command)));
        Ok(())
    };
    let ask = move |groups: Signal<Page<Group>>| {
        let names =
            groups.get().items.into_iter().map(|it| (it.name.to_string(), it.name.to_string()));
        let options = [(String::new(), "No group".to_owned())].into_iter().chain(names).collect();
        view! {
            <Form submit="Create command" on_submit>
                <p>"This makes a token, and the command that enrols a host with it."</p>
                <Choice
                    label="Affinity group"
                    name="group"
                    options
                    hint="Agents that enrol with the token join this group, unless a group's \
                        rule matches them."
                />
                {enrolment_fields()}
            </Form>
        }
    };
    view! {
        <Dialog title="Add an agent">
            {move || match issued.get() {
                Some((token, command)) => ready_command(&token, command),
                None => view! { <Loaded query=groups children=ask /> }.into_any(),
            }}
        </Dialog>
    }
}

fn ready_command(issued: &IssuedToken, command: String) -> AnyView {
    let until = issued.details.expires_at.map_or("it is revoked".into(), moment);
    view! {
        <div class="form">
            <p>"Run this on the host. The agent appears here as soon as it has enrolled."</p>
            <Command text=command />
            <p>
                {format!(
                    "The token is shown this once, and enrols any number of agents until {until}.",
                )}
            </p>
        </div>
    }
    .into_any()
}

/// Removes `agents`, and then clears the selection that they came from, if they did.
pub fn remove_dialog((agents, selection): (Vec<AgentName>, Option<Selection>)) -> impl IntoView {
    let retreat = use_retreat("/agents");
    let title = match agents.as_slice() {
        [only] => format!("Remove {only}?"),
        many => format!("Remove {}?", words::count(many.len(), "agent")),
    };
    let names = listed(&agents);
    let outside = selection.map(|_| outside_the_search(agents.clone()));
    let removal = Proposal::post("agent-removals", &AgentRemoval { agents, query: None });
    let previewed = Previewed::of(removal.clone());
    let on_submit = async move |_| {
        let outcome: Outcome = previewed.make(&removal).await?;
        if let Some(selection) = selection {
            selection.clear();
        }
        retreat();
        Ok(outcome.summary)
    };
    view! {
        <FormDialog title submit="Remove" look=Look::Danger on_submit>
            <p>
                "A removed agent is disconnected and cannot connect again; its name is free for a \
                 new one. This revokes:"
            </p>
            {names}
            {outside}
            {previewed.view(Room::Dialog)}
        </FormDialog>
    }
}

fn listed(agents: &[AgentName]) -> AnyView {
    let names = Vec::from_iter(agents.iter().map(AgentName::as_str)).join(", ");
    view! {
        <p class="name all-names" tabindex="0">
            {names}
        </p>
    }
    .into_any()
}

/// A selection outlasts a change of the search, so some of it may be out of sight.
fn outside_the_search(mut agents: Vec<AgentName>) -> AnyView {
    let search = PageState::current().text("q");
    let outside = RwSignal::new(Vec::new());
    if !search.trim().is_empty() {
        spawn_local(async move {
            let Ok(found) = names_of_all(&search).await.map(HashSet::<_>::from_iter) else {
                return;
            };
            agents.retain(|agent| !found.contains(agent));
            outside.try_set(agents);
        });
    }
    let notice = |agents: Vec<AgentName>| {
        view! {
            <Notice tone=Severity::Warning>
                <p>{format!("{} outside the current search:", words::count_is(agents.len(), "selected agent"))}</p>
                {listed(&agents)}
            </Notice>
        }
    };
    (move || Some(outside.get()).filter(|agents| !agents.is_empty()).map(notice)).into_any()
}
