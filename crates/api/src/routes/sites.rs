//! Sites, peers, the feed between them, and what conflicted.

use axum::Json;
use roost_model::action::Action;
use roost_model::{
    Conflict, FeedPage, FeedQuery, Outcome, Page, Paging, Peer, PeerName, PeerSpec, Renaming, Site,
    SiteName, SiteOrder,
};
use roost_state::sites;
use utoipa_axum::routes;

use super::Saving;
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;
use crate::sorting::Sorted;

pub fn routes() -> Routes {
    Routes::default()
        .allow(Action::ReadFeed, routes!(feed))
        .allow(Action::Read, routes!(list_sites))
        .allow(Action::ManagePeers, routes!(forget_site))
        .allow(Action::OrderSites, routes!(order_sites))
        .allow(Action::Read, routes!(list_peers))
        .allow(Action::Read, routes!(read_peer))
        .allow(Action::ManagePeers, routes!(put_peer))
        .allow(Action::ManagePeers, routes!(delete_peer))
        .allow(Action::ManagePeers, routes!(resynchronize))
        .allow(Action::Read, routes!(list_conflicts))
        .allow(Action::Read, routes!(dismiss_conflict))
        .allow(Action::Read, routes!(restore_conflict))
        .allow(Action::Read, routes!(rename))
}

/// Read a page of the changes that peers replicate
///
/// A page has up to 100 objects, and an object is at most 1 MiB. The feed holds password hashes and the URLs of
/// destinations.
#[utoipa::path(get, path = "/feed", tag = "sites", params(FeedQuery), responses((status = 200, body = FeedPage)))]
async fn feed(cloud: Here, Query(query): Query<FeedQuery>) -> Answer<FeedPage> {
    Ok(Json(roost_cloud::sites::feed(&cloud.node, &cloud.contacts, query).await?))
}

/// List the sites, in the order in which they notify
#[utoipa::path(
    get, path = "/sites", tag = "sites",
    params(Paging),
    responses((status = 200, body = Page<Site>))
)]
async fn list_sites(cloud: Here, Query(paging): Query<Paging>) -> Answer<Page<Site>> {
    Ok(Json(paging.cut(sites::list_sites(
        &cloud.state(),
        &cloud.contacts.snapshot(&cloud.node),
        cloud.now(),
    ))))
}

/// Forget a site that is gone for good
///
/// First remove it as a peer, and take it out of the `sites` of each monitor.
#[utoipa::path(
    delete, path = "/sites/{name}", tag = "sites",
    params(("name" = SiteName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn forget_site(cloud: Here, Who(caller): Who, Path(name): Path<SiteName>) -> Answer<Outcome> {
    let contact = cloud.contacts.snapshot(&cloud.node);
    Ok(Json(cloud.decide(&caller, |draft| sites::forget_site(draft, &name, &contact)).await?))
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
    Ok(Json(cloud.decide(&caller, |draft| sites::order_sites(draft, order)).await?))
}

/// List the peers
#[utoipa::path(
    get, path = "/peers", tag = "sites",
    params(Paging),
    responses((status = 200, body = Page<Peer>))
)]
async fn list_peers(cloud: Here, Query(paging): Query<Paging>) -> Answer<Page<Peer>> {
    Ok(Json(paging.cut(cloud.contacts.describe_peers(&cloud.state()))))
}

/// Read a peer
#[utoipa::path(
    get, path = "/peers/{name}", tag = "sites",
    params(("name" = PeerName, Path)),
    responses((status = 200, body = Peer))
)]
async fn read_peer(cloud: Here, Path(name): Path<PeerName>) -> Answer<Peer> {
    let state = cloud.state();
    Ok(Json(cloud.contacts.describe_peer(&state, sites::find_peer(&state, &name)?)))
}

/// Pull changes from another site
///
/// Every server of this site then asks the peer for changes twice a second, and waits 3 s for an answer. The token
/// vouches for the peer's certificate. A site has at most 32 peers.
///
/// A peer whose database is a copy of this site's has the same site id, and is refused. A peer can make itself an
/// admin here, so add only sites that you trust fully.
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
    cloud.decide(&caller, |draft| sites::put_peer(draft, &name, spec, saving.create)).await?;
    read_peer(cloud, Path(name)).await
}

/// Stop pulling from a peer
#[utoipa::path(
    delete, path = "/peers/{name}", tag = "sites",
    params(("name" = PeerName, Path)),
    responses((status = 200, body = Outcome))
)]
async fn delete_peer(cloud: Here, Who(caller): Who, Path(name): Path<PeerName>) -> Answer<Outcome> {
    Ok(Json(cloud.decide(&caller, |draft| sites::delete_peer(draft, &name)).await?))
}

/// Pull a peer's feed again from its start
///
/// This is always safe. It also tries again the changes that were set aside.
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
    Ok(Json(cloud.decide(&caller, |draft| sites::resynchronize(draft, &name)).await?))
}

/// List what lost to a write at another site, on objects that the caller may change
#[utoipa::path(
    get, path = "/conflicts", tag = "sites",
    params(Sorted<Conflict>),
    responses((status = 200, body = Page<Conflict>))
)]
async fn list_conflicts(
    cloud: Here,
    Who(caller): Who,
    sorted: Sorted<Conflict>,
) -> Answer<Page<Conflict>> {
    Ok(Json(sorted.cut(sites::list_conflicts(&cloud.state(), &caller))))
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
    let answer = cloud.decide(&caller, |draft| sites::settle_conflict(draft, &caller, &id, false));
    Ok(Json(answer.await?))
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
    let answer = cloud.decide(&caller, |draft| sites::settle_conflict(draft, &caller, &id, true));
    Ok(Json(answer.await?))
}

/// Rename something that sites share
#[utoipa::path(
    post, path = "/renames", tag = "sites",
    request_body = Renaming,
    responses((status = 200, body = Outcome))
)]
async fn rename(cloud: Here, Who(caller): Who, Body(renaming): Body<Renaming>) -> Answer<Outcome> {
    Ok(Json(cloud.decide(&caller, |draft| sites::rename(draft, &caller, &renaming)).await?))
}
