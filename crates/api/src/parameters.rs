//! Refuses a query parameter that its route does not declare. Ignored, a mistyped filter would give a wrong
//! answer, and a mistyped `dry_run` would make the change.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use roost_model::Problem;
use roost_model::words::one_line;
use utoipa::openapi::path::ParameterIn;
use utoipa::openapi::{OpenApi, RefOr};

use crate::extract::Query;
use crate::{ApiError, PREFIX};

const DRY_RUN: &str = "dry_run";
/// Every read takes these two, which [`crate::export`] acts on.
const FORMAT: &str = "format";
const TABLE: &str = "table";

/// The query parameters of each route.
pub struct Declared(HashMap<(Method, String), Vec<String>>);

impl Declared {
    pub fn of(document: &OpenApi) -> Self {
        let mut routes = HashMap::new();
        for (path, item) in &document.paths.paths {
            for (method, operation) in [
                (Method::GET, &item.get),
                (Method::HEAD, &item.get),
                (Method::POST, &item.post),
                (Method::PUT, &item.put),
                (Method::PATCH, &item.patch),
                (Method::DELETE, &item.delete),
            ] {
                let Some(operation) = operation else { continue };
                let own = operation.parameters.iter().flatten().filter_map(|it| match it {
                    RefOr::T(it) if it.parameter_in == ParameterIn::Query => Some(it.name.as_str()),
                    _ => None,
                });
                let names = own.chain([FORMAT, TABLE].into_iter().filter(|_| method.is_safe()));
                let names = names.map(str::to_owned).collect();
                routes.insert((method, format!("{PREFIX}{path}")), names);
            }
        }
        Self(routes)
    }
}

pub async fn refuse_unknown(
    State(declared): State<Arc<Declared>>,
    Query(given): Query<Vec<(String, String)>>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if let Some(path) = request.extensions().get::<MatchedPath>().filter(|_| !given.is_empty()) {
        let route = (request.method().clone(), path.as_str().to_owned());
        if let Some(known) = declared.0.get(&route) {
            check(&format!("{} {}", route.0, route.1), known, &given).map_err(Problem::invalid)?;
        }
    }
    Ok(next.run(request).await)
}

fn check(route: &str, known: &[String], given: &[(String, String)]) -> Result<(), String> {
    let is_csv = given.iter().any(|(name, value)| name == FORMAT && value == "csv");
    given.iter().try_for_each(|(name, value)| match (name.as_str(), value.as_str()) {
        (DRY_RUN, "false") => Ok(()),
        _ if !known.contains(name) => Err(unknown(route, known, name)),
        (FORMAT, "csv" | "json") => Ok(()),
        (FORMAT, _) => {
            Err(format!("The format is `csv` or `json`, not `{}`.", one_line(value, 40)))
        }
        (TABLE, _) if !is_csv => Err("`table` needs `format=csv` beside it.".to_owned()),
        _ => Ok(()),
    })
}

fn unknown(route: &str, known: &[String], given: &str) -> String {
    let given = one_line(given, 40);
    let lowered = given.to_ascii_lowercase();
    if lowered.starts_with("dry") && !known.iter().any(|name| name == DRY_RUN) {
        return format!("{route} has no dry run. Nothing was done.");
    }
    let distances = known.iter().map(|name| (strsim::damerau_levenshtein(&lowered, name), name));
    let nearest = distances.filter(|(distance, name)| *distance <= name.len().div_ceil(2)).min();
    let suggestion =
        nearest.map(|(_, name)| format!(" Did you mean `{name}`?")).unwrap_or_default();
    let taken = if known.is_empty() { "no parameters".to_owned() } else { known.join(", ") };
    format!(
        "The request's query has an unknown field `{given}`.{suggestion} {route} takes {taken}."
    )
}
