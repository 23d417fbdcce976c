//! The routes under `/api/v1`, each declared once for both the router and the OpenAPI document.

mod agents;
mod availability;
mod checks;
mod cloud;
mod events;
mod groups;
mod servers;
mod sign_in;
mod users;

use utoipa_axum::router::OpenApiRouter;

type Routes = OpenApiRouter<std::sync::Arc<roost_cloud::Cloud>>;

pub fn all() -> Routes {
    [
        cloud::routes,
        servers::routes,
        agents::routes,
        groups::routes,
        checks::routes,
        events::routes,
        availability::routes,
        sign_in::routes,
        users::routes,
    ]
    .into_iter()
    .fold(Routes::default(), |all, routes| all.merge(routes()))
}
