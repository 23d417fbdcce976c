//! Each route is declared with the right that it takes, and this is the one place that checks it.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::MethodRouter;
use roost_cloud::Cloud;
use roost_cloud::access::confirmed_caller;
use roost_model::action::Action;
use serde_json::json;
use utoipa::openapi::extensions::Extensions;
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use crate::connections::ConnectionPermit;
use crate::error::ApiError;
use crate::extract::{BodyLimit, Credential, Who};
use crate::visits::Visit;

/// A router to which no route can be added without saying who may call it.
#[derive(Default)]
pub struct Routes(OpenApiRouter<Arc<Cloud>>);

impl Routes {
    /// A route for the roles that may do `action`. A use case may ask for more, as for another user's object.
    /// What a limited operator changes is checked again, against their groups, in `roost_state::decide`.
    pub fn allow(
        self,
        action: Action,
        (schemas, mut paths, route): UtoipaMethodRouter<Arc<Cloud>>,
    ) -> Self {
        for path in paths.paths.values_mut() {
            let operations =
                [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete];
            for operation in operations.into_iter().flatten() {
                operation.extensions = Some(Extensions::from_iter([
                    ("x-role", json!(action.role())),
                    ("x-right", json!(action.doing())),
                    ("x-within-groups", json!(action.fits_in_a_group())),
                ]));
            }
        }
        Self(self.0.routes((schemas, paths, guarded(action, route))))
    }

    /// A route that takes no credential.
    pub fn public(self, route: UtoipaMethodRouter<Arc<Cloud>>) -> Self {
        Self(self.0.routes(route))
    }

    pub fn merge(self, other: Self) -> Self {
        Self(self.0.merge(other.0))
    }

    pub fn into_router(self) -> OpenApiRouter<Arc<Cloud>> {
        self.0
    }
}

pub fn guarded(action: Action, route: MethodRouter<Arc<Cloud>>) -> MethodRouter<Arc<Cloud>> {
    route.route_layer(from_fn_with_state(action, authorize))
}

/// From here on, the caller's connection and the request's body get a signed-in client's limits.
async fn authorize(
    State(action): State<Action>,
    Extension(cloud): Extension<Arc<Cloud>>,
    Credential(secret): Credential,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let mut caller = confirmed_caller(&cloud.node, &secret).await?;
    let visit = Visit::of(&request);
    caller.origin = visit.from.map(|from| from.to_string());
    visit.note(&cloud, &caller, &secret);
    // A page's first paint asks within the process, and so has no connection.
    request.extensions().get::<Arc<ConnectionPermit>>().map(|permit| permit.admit()).transpose()?;
    caller.permit(action)?;
    request.extensions_mut().insert(BodyLimit::SIGNED_IN);
    request.extensions_mut().insert(Who(caller));
    Ok(next.run(request).await)
}
