//! Sites, peers, the feed between them, and what conflicted.

use axum::Json;
use roost_model::{
    Conflict, FeedPage, FeedQuery, Outcome, Page, Paging, Peer, PeerName, PeerSpec, Renaming, Site,
    SiteName, SiteOrder,
};
use utoipa_axum::routes;

use super::{Routes, Saving};
use crate::error::Answer;
use crate::extract::{Authenticated, Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(feed))
        .routes(routes!(list_sites))
        .routes(routes!(forget_site))
        .routes(routes!(order_sites))
        .routes(routes!(list_peers))
        .routes(routes!(read_peer, put_peer, delete_peer))
        .routes(routes!(resynchronize))
        .routes(routes!(list_conflicts))
        .routes(routes!(dismiss_conflict))
        .routes(routes!(restore_conflict))
        .routes(routes!(rename))
}

/// Read a page of the changes that peers replicate
#[utoipa::path(get, path = "/feed", tag = "sites", params(FeedQuery), responses((status = 200, body = FeedPage)))]
async fn feed(
    cloud: Here,
    Authenticated(caller): Authenticated,
    Query(query): Query<FeedQuery>,
) -> Answer<FeedPage> {
    Ok(Json(cloud.feed(&caller, query).await?))
}

/// List the sites, in the order in which they notify
#[utoipa::path(
    get, path = "/sites", tag = "sites",
    params(Paging),
    responses((status = 200, body = Page<Site>))
)]
async fn list_sites(cloud: Here, _: Who, Query(paging): Query<Paging>) -> Answer<Page<Site>> {
    Ok(Json(paging.cut(cloud.sites())))
}

/// Forget a site that is gone for good
#[utoipa::path(
    delete, path = "/sites/{name}", tag = "sites",
    params(("name" = SiteName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn forget_site(cloud: Here, Who(caller): Who, Path(name): Path<SiteName>) -> Answer<Outcome> {
    Ok(Json(cloud.forget_site(&caller, &name).await?))
}

/// Set the order in which sites notify
#[utoipa::path(
    put, path = "/site-order", tag = "sites",
    request_body = SiteOrder,
    responses((status = 200, body = Outcome))
)]
async fn order_sites(
    cloud: Here,
    Who(caller): Who,
    Body(order): Body<SiteOrder>,
) -> Answer<Outcome> {
    Ok(Json(cloud.order_sites(&caller, order).await?))
}

/// List the peers
#[utoipa::path(
    get, path = "/peers", tag = "sites",
    params(Paging),
    responses((status = 200, body = Page<Peer>))
)]
async fn list_peers(cloud: Here, _: Who, Query(paging): Query<Paging>) -> Answer<Page<Peer>> {
    Ok(Json(paging.cut(cloud.peers())))
}

/// Read a peer
#[utoipa::path(
    get, path = "/peers/{name}", tag = "sites",
    params(("name" = PeerName, Path)),
    responses((status = 200, body = Peer))
)]
async fn read_peer(cloud: Here, _: Who, Path(name): Path<PeerName>) -> Answer<Peer> {
    Ok(Json(cloud.peer(&name)?))
}

/// Pull changes from another site
#[utoipa::path(
    put, path = "/peers/{name}", tag = "sites",
    params(("name" = PeerName, Path), Saving),
    request_body = PeerSpec,
    responses((status = 200, body = Peer))
)]
async fn put_peer(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<PeerName>,
    Query(saving): Query<Saving>,
    Body(spec): Body<PeerSpec>,
) -> Answer<Peer> {
    Ok(Json(cloud.put_peer(&caller, &name, spec, saving.create).await?))
}

/// Stop pulling from a peer
#[utoipa::path(
    delete, path = "/peers/{name}", tag = "sites",
    params(("name" = PeerName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn delete_peer(cloud: Here, Who(caller): Who, Path(name): Path<PeerName>) -> Answer<Outcome> {
    Ok(Json(cloud.delete_peer(&caller, &name).await?))
}

/// Pull a peer's feed again from its start
#[utoipa::path(
    post, path = "/peers/{name}/resynchronize", tag = "sites",
    params(("name" = PeerName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn resynchronize(
    cloud: Here,
    Who(caller): Who,
    Path(name): Path<PeerName>,
) -> Answer<Outcome> {
    Ok(Json(cloud.resynchronize(&caller, &name).await?))
}

/// List what lost to a write at another site, on objects that the caller may change
#[utoipa::path(
    get, path = "/conflicts", tag = "sites",
    params(Paging),
    responses((status = 200, body = Page<Conflict>))
)]
async fn list_conflicts(
    cloud: Here,
    Who(caller): Who,
    Query(paging): Query<Paging>,
) -> Answer<Page<Conflict>> {
    Ok(Json(paging.cut(cloud.conflicts(&caller))))
}

/// Let go of what lost a conflict
#[utoipa::path(
    delete, path = "/conflicts/{id}", tag = "sites",
    params(("id" = String, Path)),
    responses((status = 200, body = Outcome))
)]
async fn dismiss_conflict(
    cloud: Here,
    Who(caller): Who,
    Path(id): Path<String>,
) -> Answer<Outcome> {
    Ok(Json(cloud.settle_conflict(&caller, &id, false).await?))
}

/// Restore what lost a conflict
#[utoipa::path(
    post, path = "/conflicts/{id}/restore", tag = "sites",
    params(("id" = String, Path)),
    responses((status = 200, body = Outcome))
)]
async fn restore_conflict(
    cloud: Here,
    Who(caller): Who,
    Path(id): Path<String>,
) -> Answer<Outcome> {
    Ok(Json(cloud.settle_conflict(&caller, &id, true).await?))
}

/// Rename something that sites share
#[utoipa::path(
    post, path = "/renames", tag = "sites",
    request_body = Renaming,
    responses((status = 200, body = Outcome))
)]
async fn rename(cloud: Here, Who(caller): Who, Body(renaming): Body<Renaming>) -> Answer<Outcome> {
    Ok(Json(cloud.rename(&caller, renaming).await?))
}
