//! Problems as HTTP responses.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use roost_model::Problem;

pub const PROBLEM_JSON: &str = "application/problem+json";

/// What most handlers return.
pub type Answer<T> = Result<Json<T>, ApiError>;
/// The answer of a handler that makes something.
pub type Created<T> = Result<(StatusCode, Json<T>), ApiError>;

/// A [`Problem`] that can be a response.
#[derive(Debug)]
pub struct ApiError(Problem);

impl From<Problem> for ApiError {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status =
            StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (status, [(CONTENT_TYPE, PROBLEM_JSON)], challenge, Json(self.0)).into_response()
    }
}
