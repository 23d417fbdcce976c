//! The fields of a command: what is to be done, and by which agents.

use leptos::prelude::*;
use roost_model::{AgentName, Audience, NewCommand, Problem, Verb};

use crate::actions::fields::{as_typed, follow, options};
use crate::console::Console;
use crate::widgets::{Choice, Field, Fields};

const UNCHOSEN: &str = "";
const ALL: &str = "all";
const QUERY: &str = "query";
const NAMES: &str = "names";

/// `typed` follows the command as it is written, and is `None` while that is incomplete.
#[component]
pub fn CommandFields(typed: RwSignal<Option<NewCommand>>) -> impl IntoView {
    let verb = RwSignal::new(Verb::Ping);
    let moves_agents = Memo::new(move |_| verb.get().moves_agents());
    // A limited operator cannot reach all agents, so they begin with a search for their own.
    let own = StoredValue::new(Console::current().caller.read_untracked().group_term());
    let usual = if own.get_value().is_some() { QUERY } else { ALL };
    let whom = RwSignal::new(usual.to_owned());
    let verbs = options(Verb::ALL.iter().map(|verb| (verb, words(*verb))));
    // A command that moves agents has a choice of its own, which never begins at all of them.
    let choice = move |moves: bool| {
        let draw = move || {
            let is_as_it_began = usual == QUERY && whom.get() == QUERY;
            if is_as_it_began || [ALL, UNCHOSEN].contains(&whom.get().as_str()) {
                whom.set(if moves { UNCHOSEN } else { usual }.to_owned());
            }
            let audiences = [
                (UNCHOSEN, "Choose the agents…"),
                (ALL, "All agents"),
                (QUERY, "The agents that a search finds"),
                (NAMES, "Agents by name"),
            ];
            let offered = audiences.into_iter().skip(usize::from(!moves));
            let options = options(offered.filter(|(it, _)| *it != ALL || usual == ALL));
            view! { <Choice label="To" name="to" options value=whom.get() /> }.into_any()
        };
        move || (moves_agents.get() == moves).then(|| untrack(draw))
    };
    let object = move || {
        let (label, hint) = match verb.get() {
            Verb::RunCheck => ("Check", "The name of a check that runs on agents."),
            Verb::FailoverSwitch => (
                "Server",
                "The agents move to this server, and stay pinned to it until it fails \
                    or you unpin them.",
            ),
            _ => return None,
        };
        Some(view! { <Field label name="object" hint required=true /> })
    };
    let audience = move || {
        let (label, name, hint) = match whom.get().as_str() {
            QUERY => ("Search", QUERY, "As on the Agents page: group:east role=db."),
            NAMES => ("Names", NAMES, "With spaces or commas between them."),
            _ => return None,
        };
        let value = own.get_value().filter(|_| name == QUERY).unwrap_or_default();
        Some(view! { <Field label name hint value required=true /> })
    };
    let on_input = as_typed(move |fields| _ = typed.try_set(command_in(fields).ok()));
    view! {
        <div class="form" on:input=on_input>
            <div class="field" on:change=follow(verb)>
                <Choice label="Action" name="action" options=verbs />
            </div>
            {object}
            <div class="field" on:change=follow(whom)>
                {choice(false)}
                {choice(true)}
            </div>
            {audience}
        </div>
    }
}

fn words(verb: Verb) -> &'static str {
    match verb {
        Verb::Ping => "Ping",
        Verb::Facts => "Report the host's facts",
        Verb::RunCheck => "Run a check now",
        Verb::FailoverList => "Show the failover list",
        Verb::FailoverCheck => "Try every server on the list",
        Verb::FailoverReset => "Unpin, and go home",
        Verb::FailoverSwitch => "Switch to a server",
    }
}

pub fn command_in(fields: &Fields) -> Result<NewCommand, Problem> {
    let object = fields.optional::<String>("object")?;
    let instruction = fields.required::<Verb>("action")?.with(object.as_deref())?;
    let to = match fields.verbatim("to").as_str() {
        UNCHOSEN => return Err(Problem::of_field("to", "must say which agents are to move")),
        ALL => Audience::All,
        QUERY => Audience::Query(fields.required(QUERY)?),
        _ => named(&fields.verbatim(NAMES))?,
    };
    let command = NewCommand { id: None, instruction, to, timeout_ms: None };
    command.validate().map(|()| command)
}

fn named(text: &str) -> Result<Audience, Problem> {
    let names = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|it| !it.is_empty());
    let names = names.map(str::parse::<AgentName>).collect::<Result<_, _>>();
    names.map(Audience::Agents).map_err(|rule| Problem::of_field(NAMES, rule))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_parted_by_commas_or_spaces_and_count_once() {
        let both = ["db", "web"].map(|name| name.parse().unwrap());
        assert_eq!(named(" web,, db\tweb,"), Ok(Audience::Agents(both.into())));
        assert_eq!(named("web <b>").unwrap_err().errors[0].field, NAMES);
    }
}
