//! The routes under `/api/v1`, each declared once for both the router and the OpenAPI document.

mod agents;
mod alerts;
mod audit_trail;
mod authority;
mod availability;
mod checks;
mod cloud;
mod commands;
mod configuration;
mod events;
mod federation;
mod groups;
mod incidents;
mod notifications;
mod pacing;
mod rehearsals;
mod reports;
mod rollouts;
mod saved;
mod secrets;
mod servers;
mod sessions;
mod sign_in;
mod single_sign_on;
mod sites;
mod timeline;
mod users;

use crate::rights::Routes;

/// How a `PUT` treats a name that is in use.
#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Saving {
    /// Refuse it, rather than replace what has it.
    #[serde(default)]
    #[param(required = false)]
    create: bool,
}

pub fn all() -> Routes {
    [
        cloud::routes,
        servers::routes,
        agents::routes,
        groups::routes,
        pacing::routes,
        rehearsals::routes,
        rollouts::routes,
        configuration::routes,
        checks::routes,
        secrets::routes,
        commands::routes,
        federation::routes,
        alerts::routes,
        incidents::routes,
        notifications::routes,
        saved::routes,
        events::routes,
        audit_trail::routes,
        timeline::routes,
        availability::routes,
        reports::routes,
        sites::routes,
        authority::routes,
        sign_in::routes,
        single_sign_on::routes,
        users::routes,
        sessions::routes,
    ]
    .into_iter()
    .fold(Routes::default(), |all, routes| all.merge(routes()))
}
