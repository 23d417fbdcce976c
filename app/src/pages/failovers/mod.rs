//! The failovers: each time that a server lost its agents, its lease, or both.

mod report;

use leptos::prelude::*;
use roost_model::{Failover, FailoverCause, Page};

pub use report::failover_page;

use crate::api;
use crate::tables::Listing;
use crate::url::{self, PageState};
use crate::widgets::{
    Column, Empty, Icon, PageHeader, failover_badges, from_to, link, link_or, muted, name, number,
    relative, sorted_page,
};

#[component]
pub fn FailoversPage() -> impl IntoView {
    let state = PageState::current();
    let failovers =
        api::query::<Page<Failover>>(move || sorted_page::<Failover>("failovers", state));
    let columns = || {
        vec![
            Column::new("When", |it: Failover| relative(it.at))
                .sorted_by("at")
                .usually_descending(),
            Column::new("What happened", what).sorted_by("server").prose(),
            Column::new("Kind", |it: Failover| failover_badges(&it)).sorted_by("cause"),
            Column::new("Master", succession).sorted_by("succession.epoch"),
            Column::new("Agents", agents).sorted_by("evidence.agent_count").numeric(),
            Column::new("Noticed or asked by", |it: Failover| name(it.actor)).sorted_by("actor"),
        ]
    };
    view! {
        <PageHeader
            title="Failovers"
            about="Open a failover to see its cause, where the agents went, and what to check next."
        />
        <div class="card">
            <Listing
                label="Failovers"
                query=failovers
                key={|it: &Failover| it.id}
                columns
                empty=none_yet
                paged=true
            />
        </div>
    }
}

fn what(failover: Failover) -> impl IntoView {
    let server = &failover.server;
    let words = match failover.cause {
        FailoverCause::ProcessGone => format!("{server}'s process ended"),
        FailoverCause::LeaseExpired => format!("{server} stopped sending heartbeats"),
        FailoverCause::Shutdown => format!("{server} stopped cleanly"),
        FailoverCause::Maintenance => format!("{server} went into maintenance"),
        FailoverCause::Handover => format!("{server} handed the lease over"),
        FailoverCause::Unreachable => format!("{server}'s agents could not reach it"),
    };
    view! {
        <a class="link" href=url::failover(failover.id)>
            {words}
        </a>
        {failover.reason.map(|reason| view! { <small>{reason}</small> })}
    }
}

fn agents(failover: Failover) -> AnyView {
    match failover.cause {
        FailoverCause::Handover => muted("none moved"),
        _ => number(failover.evidence.agent_count).into_any(),
    }
}

fn succession(failover: Failover) -> AnyView {
    match &failover.succession {
        Some(it) => from_to(link(&failover.server), link_or(it.successor.as_ref(), "nobody yet")),
        None => muted("unchanged"),
    }
}

fn none_yet() -> impl IntoView {
    view! {
        <Empty icon=Icon::Swap title="No failovers yet">
            <p>
                "To rehearse one, put a server into maintenance: its agents fail over just as \
                 they would in a crash."
            </p>
            <a class="button" href="/servers">
                "Go to the servers"
            </a>
        </Empty>
    }
}
