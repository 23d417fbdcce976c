//! Refuses `dry_run` on a route that has no preview, where it would be ignored and the change made.

use std::collections::HashSet;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use roost_model::Problem;
use utoipa::openapi::{OpenApi, RefOr};

use crate::{ApiError, PREFIX};

const DRY_RUN: &str = "dry_run";

/// The routes that declare the parameter.
pub struct Previewable(HashSet<(Method, String)>);

impl Previewable {
    pub fn of(document: &OpenApi) -> Self {
        let mut routes = HashSet::new();
        for (path, item) in &document.paths.paths {
            for (method, operation) in [
                (Method::POST, &item.post),
                (Method::PUT, &item.put),
                (Method::PATCH, &item.patch),
                (Method::DELETE, &item.delete),
            ] {
                let mut parameters = operation.iter().flat_map(|it| it.parameters.iter().flatten());
                if parameters
                    .any(|it| matches!(it, RefOr::T(parameter) if parameter.name == DRY_RUN))
                {
                    routes.insert((method, format!("{PREFIX}{path}")));
                }
            }
        }
        Self(routes)
    }
}

pub async fn refuse_elsewhere(
    State(previewable): State<Arc<Previewable>>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let mut pairs = request.uri().query().unwrap_or_default().split('&');
    // However it is spelt: no other parameter begins so.
    let is_asked =
        pairs.any(|pair| pair.to_ascii_lowercase().starts_with("dry") && !pair.ends_with("=false"));
    if let Some(path) = request.extensions().get::<MatchedPath>().filter(|_| is_asked) {
        let (method, path) = (request.method(), path.as_str());
        if !method.is_safe() && !previewable.0.contains(&(method.clone(), path.to_owned())) {
            let detail = format!("{method} {path} has no dry run. Nothing was done.");
            return Err(Problem::invalid(detail).into());
        }
    }
    Ok(next.run(request).await)
}
