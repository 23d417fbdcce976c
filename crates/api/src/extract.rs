//! Extractors that refuse with a problem document, and the one that says who is asking.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum_extra::extract::CookieJar;
use roost_cloud::Cloud;
use roost_model::words::{excerpt, span};
use roost_model::{Caller, Problem, Secret};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::ApiError;

pub const SIGN_IN_COOKIE: &str = "roost_sign_in";

pub type Here = axum::extract::State<Arc<Cloud>>;

/// The secret that came with a request: a bearer token, or else the sign-in cookie.
pub struct Credential(pub Secret);

impl<S: Sync> FromRequestParts<S> for Credential {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let header =
            parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let bearer = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let cookie =
            || Some(CookieJar::from_headers(&parts.headers).get(SIGN_IN_COOKIE)?.value().into());
        let missing = || {
            Problem::unauthenticated("Sign in, or send the header \"Authorization: Bearer TOKEN\".")
        };
        Ok(Self(bearer.map(|(_, token)| token.trim().into()).or_else(cookie).ok_or_else(missing)?))
    }
}

/// An extension of the requests that came over this server's own TLS.
#[derive(Debug, Clone, Copy)]
pub struct OverTls;

/// Whether the browser speaks TLS, to this server or to a proxy in front of it.
pub struct Secure(pub bool);

impl<S: Sync> FromRequestParts<S> for Secure {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        let origin = parts.headers.get(axum::http::header::ORIGIN);
        let is_secure_page =
            origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
        Ok(Self(is_secure_page || parts.extensions.get::<OverTls>().is_some()))
    }
}

/// The caller, whose right to this route has been checked.
#[derive(Clone)]
pub struct Who(pub Caller);

impl<S: Sync> FromRequestParts<S> for Who {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let unknown = || Problem::unauthenticated("This route is public, and so knows no caller.");
        Ok(parts.extensions.get::<Self>().cloned().ok_or_else(unknown)?)
    }
}

/// How large a request's body may be, and how long it may take to arrive.
#[derive(Debug, Clone, Copy)]
pub struct BodyLimit {
    bytes: usize,
    time: Duration,
}

impl BodyLimit {
    /// Enough for a name and the longest password, however JSON spells it.
    const STRANGER: Self = Self { bytes: 16 * 1024, time: Duration::from_secs(10) };
    /// Enough to name every agent of a very large fleet.
    pub const SIGNED_IN: Self =
        Self { bytes: roost_model::LARGEST_FILE, time: Duration::from_mins(1) };

    fn too_large(self) -> Problem {
        let detail = match self.bytes >> 20 {
            0 => {
                format!("Before signing in, a request's body is at most {} KiB.", self.bytes >> 10)
            }
            mebibytes => format!("A request's body is at most {mebibytes} MiB."),
        };
        Problem::new(413, "too-large", "The request is too large", detail)
    }

    fn too_slow(self) -> Problem {
        let detail = format!("The request's body did not arrive within {}.", span(self.time));
        Problem::new(408, "too-slow", "The request is too slow", detail)
    }
}

/// A body as it came, up to the limit.
pub struct Upload(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for Upload {
    type Rejection = ApiError;

    async fn from_request(mut request: Request, state: &S) -> Result<Self, ApiError> {
        let granted = request.extensions().get::<BodyLimit>().copied();
        let limit = granted.unwrap_or(BodyLimit::STRANGER);
        if granted.is_none() && request.body().size_hint().lower() > limit.bytes as u64 {
            return Err(limit.too_large().into());
        }
        DefaultBodyLimit::max(limit.bytes).apply(&mut request);
        let read = timeout(limit.time, Bytes::from_request(request, state)).await;
        let bytes = read.map_err(|_| limit.too_slow())?.map_err(|it| match it.status() {
            StatusCode::PAYLOAD_TOO_LARGE => limit.too_large(),
            _ => Problem::invalid(it.body_text()),
        })?;
        Ok(Self(bytes))
    }
}

/// A JSON body, whatever its content type says. No body is the empty object.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let Upload(bytes) = Upload::from_request(request, state).await?;
        // serde would take an array as the fields in order, and `["maintenance"]` as a valid patch.
        if bytes.trim_ascii_start().starts_with(b"[") {
            return Err(Problem::invalid("A request's body is a JSON object, not an array.").into());
        }
        let json = axum::Json::from_bytes(if bytes.is_empty() { b"{}" } else { &bytes });
        json.map(|axum::Json(body)| Self(body)).map_err(|rejection| invalid("body", &rejection))
    }
}

pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|rejection| invalid("path", &rejection))
    }
}

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|rejection| invalid("query", &rejection))
    }
}

/// axum's own sentence is about Rust types; its source names the field and the cause.
fn invalid(part: &str, rejection: &dyn std::error::Error) -> ApiError {
    let cause = rejection.source().unwrap_or(rejection).to_string();
    Problem::invalid(format!("The request's {part} is not valid: {}.", excerpt(&cause, 400))).into()
}
