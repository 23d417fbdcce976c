//! The proven lists: which servers each group's agents have tried, and what came of it.

use leptos::prelude::*;
use roost_model::{Overview, Page, Ranked, Reachability, Severity, sorted_indices, words};

use crate::actions::agents::NoAgents;
use crate::url::PageState;
use crate::widgets::{Loaded, Notice, PageHeader, Sort, TableFoot, badge, link_or, muted, number};
use crate::{api, url};

const PATH: &str = "/reachability";

#[component]
pub fn ReachabilityPage() -> impl IntoView {
    let cells = api::query::<Page<Reachability>>(|| "reachability?limit=1000".into());
    let overview = api::query::<Overview>(|| "overview".into());
    let finding = Memo::new(move |_| {
        let findings = overview.with(|it| it.findings.clone())?;
        findings.into_iter().find(|it| it.link.as_deref() == Some(PATH)).map(|it| it.text)
    });
    let sort = Sort::of_page(PageState::current());
    let content = move |page: Signal<Page<Reachability>>| {
        move || {
            let Page { items, total } = page.get();
            if items.is_empty() {
                return view! { <div class="card"><NoAgents /></div> }.into_any();
            }
            let (tone, text) = verdict(&items, finding.get());
            let cut = (total > items.len())
                .then(|| format!("The first {} cells of {}.", number(items.len()), number(total)));
            view! {
                <Notice tone>
                    <p role="status">{text}</p>
                </Notice>
                <div class="card">
                    {matrix(&items, sort)}
                    <TableFoot of=cells.path()>{cut.map(muted)}</TableFoot>
                </div>
            }
            .into_any()
        }
    };
    view! {
        <PageHeader
            title="Reachability"
            about="Agents try the other servers on their lists now and then, so that you see a \
                network problem before a failover runs into it."
        />
        <Loaded query=cells children=content />
    }
}

fn verdict(cells: &[Reachability], finding: Option<String>) -> (Severity, String) {
    let open = || cells.iter().filter(|cell| cell.accepts_agents);
    let mut failing: Vec<_> =
        open().filter(|cell| cell.failed > 0).map(|cell| &cell.server).collect();
    failing.sort();
    failing.dedup();
    if !failing.is_empty() {
        let fallback = format!("Some agents cannot reach {}.", words::list(failing));
        (Severity::Warning, finding.unwrap_or(fallback))
    } else if open().any(|cell| cell.untried > 0) {
        (
            Severity::Note,
            "No attempt has failed so far. Some agents have not tried every server yet.".to_owned(),
        )
    } else {
        (
            Severity::Ok,
            "Every connected agent has reached every server that accepts agents.".to_owned(),
        )
    }
}

/// `cells` has each group's together, in the same order of servers.
fn matrix(cells: &[Reachability], sort: Sort) -> AnyView {
    let groups: Vec<_> = cells.chunk_by(|a, b| a.group == b.group).collect();
    let servers = groups.first().copied().unwrap_or_default().iter();
    // A colon, which no name has, keeps a server's key apart from that of the groups.
    let key = |cell: &Reachability| format!("server:{}", cell.server);
    let head = servers.map(|cell| sort.heading(cell.server.to_string(), "name", key(cell), None));
    let (by, descending) = sort.order().unwrap_or_default();
    let rank = |cells: &&[Reachability]| match &*by {
        "group" => cells[0].group.rank(),
        _ => cells.iter().find(|cell| key(cell) == by).map(|cell| cell.failed).rank(),
    };
    let order = sorted_indices(&groups.iter().map(rank).collect::<Vec<_>>(), descending);
    let row = |cells: &[Reachability]| {
        view! {
            <tr>
                <th scope="row">{link_or(cells[0].group.as_ref(), "No group")}</th>
                {cells.iter().map(cell).collect_view()}
            </tr>
        }
    };
    view! {
        <div class="matrix">
            <table aria-label="Reachability">
                <thead>
                    <tr>
                        {sort.heading("Agents of".into(), "plain", "group".into(), None)}
                        {head.collect_view()}
                    </tr>
                </thead>
                <tbody>{order.into_iter().map(|at| row(groups[at])).collect_view()}</tbody>
            </table>
        </div>
    }
    .into_any()
}

fn cell(cell: &Reachability) -> AnyView {
    let Reachability { group, server, reached, failed, untried, .. } = cell;
    let all = number(reached + failed + untried);
    let content = if !cell.accepts_agents {
        muted("takes no agents now")
    } else if *failed > 0 {
        let group = group.as_ref().map_or("-group:*".to_owned(), |group| format!("group:{group}"));
        let error = cell.last_agent.as_ref().zip(cell.last_error.as_ref());
        view! {
            <a href=url::agents(format_args!("{group} unreachable:{server}"))>
                {badge(Severity::Critical, format!("{} of {all} cannot reach it", number(*failed)))}
            </a>
            <small>{error.map(|(agent, error)| format!("{agent}, dialling {error}"))}</small>
        }
        .into_any()
    } else if *untried > 0 {
        badge(Severity::Note, format!("{} of {all} yet to try", number(*untried)))
    } else {
        badge(Severity::Ok, format!("{all} of {all} reached it"))
    };
    view! { <td data-failed={*failed > 0}>{content}</td> }.into_any()
}
