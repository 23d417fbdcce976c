//! The fields of a command: what is to be done, and by which agents.

use leptos::prelude::*;
use roost_model::{AgentName, Audience, NewCommand, Problem, Verb};

use crate::actions::fields::{follow, options};
use crate::widgets::{Choice, Field, Fields};

const ALL: &str = "all";
const QUERY: &str = "query";
const NAMES: &str = "names";

#[component]
pub fn CommandFields() -> impl IntoView {
    let verb = RwSignal::new(Verb::Ping);
    let whom = RwSignal::new(ALL.to_owned());
    let verbs = options(Verb::ALL.iter().map(|verb| (verb, words(*verb))));
    let audiences = options([
        (ALL, "All agents"),
        (QUERY, "The agents that a search finds"),
        (NAMES, "Agents by name"),
    ]);
    let object = move || {
        let (label, hint) = match verb.get() {
            Verb::RunCheck => ("Check", "The name of a check that runs on agents."),
            Verb::FailoverSwitch => {
                ("Server", "The agents move to it, and stay until it fails or they are reset.")
            }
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
        Some(view! { <Field label name hint required=true /> })
    };
    view! {
        <div class="field" on:change=follow(verb)>
            <Choice label="Action" name="action" options=verbs />
        </div>
        {object}
        <div class="field" on:change=follow(whom)>
            <Choice label="To" name="to" options=audiences />
        </div>
        {audience}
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
