//! Extractors that refuse with a problem document, and the one that says who is asking.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum_extra::extract::CookieJar;
use roost_cloud::Cloud;
use roost_model::action::Action;
use roost_model::words::excerpt;
use roost_model::{Caller, Problem, Secret};
use serde::de::DeserializeOwned;

use crate::{ApiError, LARGEST_BODY};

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

/// A caller who may at least read. What more they may do is each use case's to check.
pub struct Who(pub Caller);

impl FromRequestParts<Arc<Cloud>> for Who {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, cloud: &Arc<Cloud>) -> Result<Self, ApiError> {
        let Credential(secret) = Credential::from_request_parts(parts, cloud).await?;
        let caller = cloud.ledger().authenticate(&secret).await?;
        Action::Read.allow(caller.role)?;
        Ok(Self(caller))
    }
}

/// A body as it came, up to the limit.
pub struct Upload(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for Upload {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let bytes =
            Bytes::from_request(request, state).await.map_err(|rejection| {
                match rejection.status() {
                    StatusCode::PAYLOAD_TOO_LARGE => {
                        let detail =
                            format!("A request's body is at most {} MiB.", LARGEST_BODY >> 20);
                        Problem::new(413, "too-large", "The request is too large", detail)
                    }
                    _ => Problem::invalid(rejection.body_text()),
                }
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
