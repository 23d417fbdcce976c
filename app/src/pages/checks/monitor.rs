//! A monitor: who owns it, and each change of its owner and its status.

use std::collections::BTreeMap;

use leptos::prelude::*;
use roost_model::{Check, MonitorChange, Page, ServerName, Time};

use crate::api;
use crate::console::Console;
use crate::tables::{Listing, checks, nothing};
use crate::url::{Linked, PageState};
use crate::widgets::{
    BadgeState, Card, Column, Lane, Pin, Stretch, fact, from_to, link, link_or, relative,
    sorted_page, state_badge, timeline,
};

/// How many changes the bands reach back over.
const DRAWN: usize = 50;

#[component]
pub fn Monitor(check: Signal<Check>) -> impl IntoView {
    let status = Console::current().feed.status;
    let state = PageState::current();
    let path = format!("checks/{}/history", check.read_untracked().name);
    let newest = format!("{path}?limit={DRAWN}");
    let newest = api::query::<Page<MonitorChange>>(move || newest.clone());
    let history =
        api::query::<Page<MonitorChange>>(move || sorted_page::<MonitorChange>(&path, state));
    let columns = || {
        vec![
            Column::new("When", |it: MonitorChange| relative(it.at))
                .sorted_by("at")
                .usually_descending(),
            Column::new("Status", |it: MonitorChange| state_badge(it.status, None))
                .sorted_by("status"),
            Column::new("Owner", owner).sorted_by("owner"),
            Column::new("Epoch", |it: MonitorChange| it.epoch).sorted_by("epoch").numeric(),
            Column::new("Why", |it: MonitorChange| checks::output(it.output))
                .sorted_by("output")
                .prose(),
        ]
    };

    view! {
        <Card title="Monitor">
            {move || facts(check.get())}
            {move || newest.with(|page| bands(&page.items, status.read().now))}
        </Card>
        <Card title="Moves and status changes">
            <Listing
                label="Moves and status changes"
                query=history
                key={|it: &MonitorChange| format!("{} {} {}", it.revision, it.epoch, it.status)}
                columns
                paged=true
                empty=nothing("No change is on record.")
            />
        </Card>
    }
}

fn facts(check: Check) -> impl IntoView {
    view! {
        <dl class="facts">
            {fact("Owner", link_or(check.owner.as_ref(), "none"))} {fact("Epoch", check.epoch)}
            {fact("Status", checks::status(check.clone()))} <div class="double">
                <dt>"Why"</dt>
                <dd>{check.output.map(checks::output)}</dd>
            </div>
        </dl>
    }
}

fn owner(change: MonitorChange) -> AnyView {
    let after = link_or(change.owner.as_ref(), "none");
    if change.previous_owner == change.owner {
        return after;
    }
    from_to(link_or(change.previous_owner.as_ref(), "none"), after)
}

/// One band for each server that has owned it, so a move is a step and nobody's watch is a gap.
fn bands(newest_first: &[MonitorChange], now: Time) -> Option<AnyView> {
    let end = now.max(newest_first.first()?.at);
    let ends = [end].into_iter().chain(newest_first.iter().map(|change| change.at));
    let mut lanes = BTreeMap::<&ServerName, Lane>::new();
    for (change, to) in newest_first.iter().zip(ends) {
        let MonitorChange { at, owner: Some(owner), status, .. } = change else { continue };
        let empty = || Lane { label: link(owner), stretches: Vec::new(), pins: Vec::new() };
        let Lane { stretches, pins, .. } = lanes.entry(owner).or_insert_with(empty);
        let (tone, words) = (status.tone().as_str(), status.word().into());
        stretches.push(Stretch { from: *at, to, tone, words });
        pins.extend(change.previous_owner.iter().filter(|it| *it != owner).map(|previous| Pin {
            at: *at,
            words: format!("Taken over from {previous}"),
            href: previous.href(),
        }));
    }
    Some(timeline(newest_first.last()?.at, end, lanes.into_values()))
}
