//! The timeline, and replay.

use std::sync::Arc;

use axum::{Extension, Json};
use roost_cloud::{replay, timeline};
use roost_model::action::Action;
use roost_model::{
    BurstQuery, MomentQuery, Page, RangeQuery, Replay, ReplayQuery, SearchQuery, TimelineBands,
    TimelineEntry,
};
use utoipa_axum::routes;

use crate::error::Answer;
use crate::extract::{Here, Query};
use crate::listings::{Listings, Question};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::Read, routes!(list_timeline))
        .allow(Action::Read, routes!(read_timeline_bands))
        .allow(Action::Read, routes!(read_replay))
}

/// List or search all that happened in a range of time, newest first
///
/// Moves, alerts or notifications that had one cause and came close together are one entry, called a burst. A
/// notification is listed at the time of its last attempt.
///
/// One answer reads at most 50,000 entries of each kind. If the range holds more, the list ends with an entry of the
/// type `overflow`, which says what is left out. The first page is always read anew. For the next 30 seconds, the
/// same server takes the later pages from the list that it has read.
#[utoipa::path(
    get, path = "/timeline", tag = "events",
    params(RangeQuery, SearchQuery, BurstQuery, Sorted<TimelineEntry>),
    responses((status = 200, body = Page<TimelineEntry>))
)]
async fn list_timeline(
    cloud: Here,
    Query(range): Query<RangeQuery>,
    Query(search): Query<SearchQuery>,
    Query(BurstQuery { each }): Query<BurstQuery>,
    Extension(listings): Extension<Listings>,
    sorted: Sorted<TimelineEntry>,
) -> Answer<Page<TimelineEntry>> {
    let question = Question { range, search: search.q.clone(), each };
    let listing = match listings.get(&question).filter(|_| sorted.paging.offset > 0) {
        Some(kept) => kept,
        None => {
            let read = Arc::new(timeline::list(&cloud.node, &question.range, &search, each).await?);
            listings.keep(question, &read);
            read
        }
    };
    Ok(Json(sorted.places(&listing).map(|place| listing[place].clone())))
}

/// Read the servers' modes, the terms, the windows and the markers of a range of time
#[utoipa::path(
    get, path = "/timeline/bands", tag = "events",
    params(RangeQuery, SearchQuery),
    responses((status = 200, body = TimelineBands))
)]
async fn read_timeline_bands(
    cloud: Here,
    Query(range): Query<RangeQuery>,
    Query(search): Query<SearchQuery>,
) -> Answer<TimelineBands> {
    Ok(Json(timeline::bands(&cloud.node, &range, &search).await?))
}

/// Read a moment of the past in compact form, with the times of the changes around it
#[utoipa::path(
    get, path = "/replay", tag = "events",
    params(MomentQuery, ReplayQuery),
    responses((status = 200, body = Replay))
)]
async fn read_replay(
    cloud: Here,
    Query(moment): Query<MomentQuery>,
    Query(query): Query<ReplayQuery>,
) -> Answer<Replay> {
    Ok(Json(replay::replay(&cloud.node, &moment, query).await?))
}
