//! What the palette lists for what has been typed.

use std::sync::Arc;

use leptos::prelude::*;
use roost_model::{Agent, Check, Group, Page, Server};

use crate::actions::offers::{self, Offer, Offers, Run};
use crate::api::{self, Query, State};
use crate::browser;
use crate::console::Console;
use crate::frame::account::sign_out;
use crate::frame::map::places;
use crate::parts::Code;
use crate::url::{self, Linked};
use crate::widgets::{Icon, choose_local_time, is_local_time, number};

/// How many things of one kind are listed.
const MOST_THINGS: usize = 8;
const MOST_ACTIONS: usize = 30;
/// The words around a name in the title of an action on one agent or check.
const ACTION_WORDS: [&str; 5] = ["agent", "check", "delete", "edit", "remove"];

#[derive(Clone)]
pub enum Deed {
    Visit(String),
    Run(Run),
}

/// One line of the palette.
#[derive(Clone)]
pub struct Entry {
    pub title: String,
    pub kind: &'static str,
    pub icon: Icon,
    /// Why it cannot be chosen.
    pub refusal: Option<String>,
    pub deed: Deed,
}

impl Entry {
    pub fn key(&self) -> String {
        format!("{} {}", self.kind, self.title)
    }

    fn link(kind: &'static str, icon: Icon, title: String, href: String) -> Self {
        Self { title, kind, icon, refusal: None, deed: Deed::Visit(href) }
    }

    fn thing(kind: &'static str, icon: Icon, name: &dyn Linked) -> Self {
        Self::link(kind, icon, name.to_string(), name.href())
    }

    fn action(Offer { title, allowed, run }: Offer) -> Self {
        let refusal = allowed.err().map(|problem| problem.detail);
        Self { title, kind: "Action", icon: Icon::Arrow, refusal, deed: Deed::Run(run) }
    }
}

/// Servers and groups are few, and are searched here. Agents and checks are searched by the server.
#[derive(Clone, Copy)]
pub struct Finder {
    console: Console,
    typed: RwSignal<String>,
    servers: Query<Page<Server>>,
    groups: Query<Page<Group>>,
    checks: Query<Page<Check>>,
    agents: Query<Page<Agent>>,
    offers: ReadSignal<Code<Offers>>,
}

impl Finder {
    pub fn new(console: Console, typed: RwSignal<String>) -> Self {
        Self {
            console,
            typed,
            servers: api::query(|| "servers?limit=1000".to_owned()),
            groups: api::query(|| "groups?limit=1000".to_owned()),
            checks: api::query(move || by_name("checks", &typed.read())),
            agents: api::query(move || by_name("agents", &typed.read())),
            offers: Code::of(offers::fetch),
        }
    }

    /// All that has every typed word in its title. What is called exactly that comes first.
    pub fn entries(self) -> Vec<Entry> {
        let typed = self.typed.get();
        let typed = typed.trim();
        let mut found = Vec::new();
        // The server's answer may still be that to the letters before, so it is filtered too.
        let mut add = |entries: Vec<Entry>, most: usize| {
            found.extend(entries.into_iter().filter(|it| has_words(&it.title, typed)).take(most));
        };
        let tabs = places().flat_map(|place| place.tabs);
        let pages = tabs.map(|it| Entry::link("Page", it.icon, it.name.into(), it.path.into()));
        add(pages.collect(), usize::MAX);

        let (console, offers) = (self.console, self.offers.get().here());
        let mut actions = offers.map(|it| (it.general)(console)).unwrap_or_default();
        actions.extend(of_the_frame(console));
        if !typed.is_empty() {
            let servers = self.servers.with(|page| page.items.clone()).unwrap_or_default();
            let groups = self.groups.with(|page| page.items.clone()).unwrap_or_default();
            let checks = self.checks.with(|page| page.items.clone()).unwrap_or_default();
            let agents = self.agents.with(|page| page.items.clone()).unwrap_or_default();
            let server = |it: &Server| Entry::thing("Server", Icon::Server, &it.name);
            let group = |it: &Group| Entry::thing("Group", Icon::Columns, &it.name);
            let check = |it: &Check| Entry::thing("Check", Icon::Check, &it.name);
            let agent = |it: &Agent| Entry::thing("Agent", Icon::Agents, &it.name);
            add(servers.iter().map(server).collect(), MOST_THINGS);
            add(groups.iter().map(group).collect(), MOST_THINGS);
            add(checks.iter().map(check).collect(), MOST_THINGS);
            add(agents.iter().map(agent).collect(), MOST_THINGS);
            if let Some(Offers { of_server, of_group, of_agent, of_check, .. }) = offers {
                actions.extend(servers.iter().flat_map(|it| of_server(console, it, &servers)));
                actions.extend(groups.iter().flat_map(|it| of_group(console, it)));
                actions.extend(agents.iter().flat_map(|it| of_agent(console, it)));
                actions.extend(checks.iter().flat_map(|it| of_check(console, it)));
            }
        }
        add(actions.into_iter().map(Entry::action).collect(), MOST_ACTIONS);

        if let Some(at) = found.iter().position(|it| it.title.eq_ignore_ascii_case(typed)) {
            let exact = found.remove(at);
            found.insert(0, exact);
        }
        if !typed.is_empty() {
            let title = format!("Search all agents for “{typed}”");
            found.push(Entry::link("Search", Icon::Search, title, url::agents(typed)));
        }
        found
    }

    /// What the list leaves out, or else how to work it.
    pub fn note(self) -> String {
        if let State::Failed(problem) = self.agents.state() {
            return format!("The agents could not be searched. {}", problem.detail);
        }
        if let Code::Missing = self.offers.get() {
            return "The actions could not be fetched.".to_owned();
        }
        match self.agents.with(|page| (page.items.len(), page.total)) {
            Some((MOST_THINGS, total)) if total > MOST_THINGS => {
                format!("The first {MOST_THINGS} of {} agents are listed.", number(total))
            }
            _ => "The arrow keys move, Enter chooses, and Escape closes.".to_owned(),
        }
    }
}

/// The actions that the foot of the sidebar has.
fn of_the_frame(console: Console) -> Vec<Offer> {
    let offer = |title: &str, run: fn(Console)| Offer {
        title: title.to_owned(),
        allowed: Ok(()),
        run: Arc::new(run),
    };
    let zone = if is_local_time() { "Show times in UTC" } else { "Show times in my time zone" };
    let mut all = vec![
        offer("Wall mode", |_| browser::load(url::WALL)),
        offer(zone, |_| choose_local_time(!untrack(is_local_time))),
    ];
    if console.caller.read().user.is_some() {
        all.push(offer("Sign out", sign_out));
    }
    all
}

fn has_words(title: &str, typed: &str) -> bool {
    let title = title.to_ascii_lowercase();
    typed.to_ascii_lowercase().split_whitespace().all(|word| title.contains(word))
}

/// The path of the first things in `list` that have every typed word in their name. If no name can, it asks for none.
fn by_name(list: &str, typed: &str) -> String {
    let fits = |letter: char| letter.is_ascii_alphanumeric() || " .-_".contains(letter);
    if typed.trim().is_empty() || !typed.chars().all(fits) {
        return format!("{list}?limit=0");
    }
    let is_of_a_name = |word: &&str| !ACTION_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word));
    let mut words = Vec::from_iter(typed.split_whitespace());
    if words.iter().any(is_of_a_name) {
        words.retain(is_of_a_name);
    }
    let terms: Vec<_> = words.iter().map(|word| format!("name:*{word}*")).collect();
    url::with_query(list, [("q", &*terms.join(" ")), ("limit", &*MOST_THINGS.to_string())])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_match_in_any_order_and_letter_case() {
        assert!(has_words("Drain east-1…", "EAST-1 dra"));
        assert!(!has_words("Drain east-1…", "drain west"));
    }

    #[test]
    fn the_server_is_asked_only_for_what_can_be_in_a_name() {
        assert_eq!(by_name("agents", "web 01"), "agents?q=name%3A*web*+name%3A*01*&limit=8");
        assert_eq!(by_name("agents", "Remove web"), "agents?q=name%3A*web*&limit=8");
        assert_eq!(by_name("agents", "edit"), "agents?q=name%3A*edit*&limit=8");
        for typed in ["", " ", "group:east", "\"web", "東京"] {
            assert_eq!(by_name("agents", typed), "agents?limit=0");
        }
    }
}
