//! The board of affinity groups: a column a group, with agents and servers dragged between them.

use leptos::prelude::*;
use roost_model::search::AgentField;
use roost_model::{Agent, Group, GroupName, Limit, Page, Server, words};

use crate::actions::groups::{GroupActions, NewGroupButton};
use crate::actions::import::ImportButton;
use crate::actions::pacing::RunningRebalance;
use crate::api::{self, Query, State};
use crate::console::Console;
use crate::regroup::{
    self, AgentMark, DragArea, DropZone, Member, MemberList, Selection, SelectionBar,
};
use crate::tables::{agents, items};
use crate::url::{self, PageState};
use crate::widgets::{
    Button, Empty, Icon, Keyed, Loaded, Look, PageHeader, SearchBox, check_search, failure, number,
    server_badges,
};

/// How many agents a column shows at first, and how many more at each request.
const BATCH: usize = 100;
/// The search that finds the agents in no group.
const NO_GROUP: &str = "-group:*";

#[component]
pub fn GroupsPage() -> impl IntoView {
    Selection::provide();
    let state = PageState::current();
    // The search box sends no bad search, but a link or a saved one may hold it.
    let mistake = Memo::new(move |_| check_search::<AgentField>(&state.text("q")).err());
    let search = Memo::new(move |_| match *mistake.read() {
        Some(_) => String::new(),
        None => state.text("q").trim().to_owned(),
    });
    let explain = move || {
        let why = mistake.get()?.detail;
        Some(failure(format!("{why} All agents are shown.")))
    };
    let groups = api::query::<Page<Group>>(|| "groups?limit=1000".into());
    let servers = api::query::<Page<Server>>(|| "servers?limit=1000".into());
    let column = move |group: Signal<Group>| {
        let actions = move || view! { <GroupActions group /> };
        let size = Signal::derive(move || Some(group.read().agent_count));
        let rule = move || move || rule(&group.read());
        view! { <GroupColumn group=Some(group.get().name) size servers search actions rule /> }
    };
    let ungrouped =
        api::query::<Page<Agent>>(|| url::with_query("agents", [("q", NO_GROUP), ("limit", "0")]));
    let ungrouped = Signal::derive(move || ungrouped.with(|page| page.total));
    let has_none = Memo::new(move |_| groups.with(|page| page.total) == Some(0));

    view! {
        <PageHeader
            title="Affinity Groups"
            about="Agents prefer the servers of their own group, and fail over to the others \
            only when none of those is left."
        >
            <a
                class="button"
                href=move || url::csv(&url::with_query("agents", [("q", &*search.get())]))
                download
            >
                {move || if search.read().is_empty() { "Export" } else { "Export matches" }}
            </a>
            <ImportButton />
            <NewGroupButton />
        </PageHeader>
        <div class="toolbar">
            <SearchBox
                check={check_search::<AgentField>}
                label="Search agents"
                example="env=prod web"
            />
            <p class="hint">
                "Click to select, then drag or press " <kbd>"M"</kbd> "; undo with "
                <kbd>"Ctrl+Z"</kbd>
            </p>
        </div>
        {explain}
        <Loaded query=groups let:page>
            <DragArea>
                <div class="board">
                    <Keyed
                        items=items(page)
                        key={|group: &Group| group.name.clone()}
                        children=column
                    />
                    <GroupColumn group=None size=ungrouped servers search />
                    <Show when=move || has_none.get()>
                        <NoGroups />
                    </Show>
                </div>
            </DragArea>
        </Loaded>
        <RunningRebalance />
        <SelectionBar />
    }
}

#[component]
fn NoGroups() -> impl IntoView {
    view! {
        <Empty icon=Icon::Columns title="No groups yet">
            <p>
                "Without groups, agents spread evenly over all servers. Make one for each region \
                 or " "data centre, and drag its servers and agents into it."
            </p>
        </Empty>
    }
}

/// Each column asks for its own agents, so the board costs the same with ten thousand as with
/// sixty.
#[component]
fn GroupColumn(
    group: Option<GroupName>,
    /// How many agents it has, whatever the search.
    size: Signal<Option<usize>>,
    servers: Query<Page<Server>>,
    search: Memo<String>,
    #[prop(optional, into)] actions: ViewFn,
    #[prop(optional, into)] rule: ViewFn,
) -> impl IntoView {
    let console = Console::current();
    let selection = Selection::current();
    let is_searched = move || !search.read().is_empty();
    let title = StoredValue::new(regroup::title(group.as_ref()));
    let filter = group.as_ref().map_or(NO_GROUP.to_owned(), |group| format!("group:{group}"));
    let search = Memo::new(move |_| format!("{filter} {}", search.read()).trim_end().to_owned());
    let limit = RwSignal::new(BATCH);
    let found = api::query::<Page<Agent>>(move || {
        url::with_query(
            "agents",
            [("q", search.read().as_str()), ("limit", &limit.get().to_string())],
        )
    });

    let total = move || found.with(|page| page.total).unwrap_or(0);
    let shown = move || -> Vec<_> { found.with(|page| page.items.clone()).unwrap_or_default() };
    let own_servers = Memo::new({
        let group = group.clone();
        move |_| -> Vec<_> {
            let all = servers.with(|page| page.items.clone()).into_iter().flatten();
            all.filter(|server| server.group == group).collect()
        }
    });
    let about = move || {
        let servers = words::count(own_servers.read().len(), "server");
        let agents = size.get().map(|size| words::count(size, "agent"));
        match (agents, found.with(|page| page.total).filter(|_| is_searched())) {
            (Some(agents), Some(found)) => format!("{servers}, {} of {agents}", number(found)),
            (Some(agents), None) => format!("{servers}, {agents}"),
            (None, _) => servers,
        }
    };
    let can_show_more = move || limit.get() < total().min(Limit::MAX as usize);
    let no_agents = move || match found.state() {
        State::Loading => "Loading…".to_owned(),
        State::Failed(problem) => problem.detail,
        State::Ready(_) if is_searched() => "No agent here matches.".to_owned(),
        State::Ready(_) => "Drag agents here.".to_owned(),
    };

    view! {
        <DropZone group about actions>
            <h3>"Servers"</h3>
            <MemberList label=format!("Servers in {}", title.read_value())>
                <Keyed
                    items=own_servers
                    key={|server: &Server| server.name.clone()}
                    children=server_mark
                />
            </MemberList>
            <p class="vacancy" hidden=move || !own_servers.read().is_empty()>
                "Drag servers here."
            </p>
            <div class="zone-heading">
                <h3>"Agents"</h3>
                <span hidden=move || total() == 0>
                    <Button
                        look=Look::Quiet
                        on_press=move || agents::select_all(console, selection, search.get())
                    >
                        {move || format!("Select all {}", number(total()))}
                    </Button>
                </span>
            </div>
            {rule.run()}
            <MemberList label=format!("Agents in {}", title.read_value())>
                <Keyed items=shown key={|agent: &Agent| agent.name.clone()} let:agent>
                    <AgentMark agent />
                </Keyed>
            </MemberList>
            <p class="vacancy" hidden={move || total() > 0}>
                {no_agents}
            </p>
            <div class="zone-heading" hidden={move || total() <= limit.get()}>
                <p class="muted">
                    {move || format!("The first {}. Search to find others.", number(limit.get()))}
                </p>
                <Show when=can_show_more>
                    <Button look=Look::Quiet on_press=move || *limit.write() += BATCH>
                        "Show more"
                    </Button>
                </Show>
            </div>
        </DropZone>
    }
}

fn server_mark(server: Signal<Server>) -> impl IntoView {
    let selection = Selection::current();
    let name = server.read_untracked().name.clone();
    let member = Member::Server(name.clone());
    view! {
        <div
            class="server-mark"
            role="option"
            tabindex="-1"
            data-member=member.to_string()
            aria-selected=move || selection.has(&member).to_string()
        >
            {Icon::Server.view()}
            <span class="name" title=name.to_string()>
                {name.to_string()}
            </span>
            {move || server_badges(&server.read())}
        </div>
    }
}

fn rule(Group { query, priority, .. }: &Group) -> Option<AnyView> {
    let (query, priority) =
        (query.clone()?, (*priority != 0).then(|| format!(", priority {priority}")));
    let href = url::agents(query.clone());
    Some(view! { <p class="group-rule">"By the rule " <a class="name" href=href>{query}</a> {priority}</p> }.into_any())
}
