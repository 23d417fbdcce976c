//! A change that can move agents, as a request that can be previewed and then made.

use gloo_net::http::Method;
use roost_model::{Preview, Problem};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::decode;
use super::request::{Body, DRY_RUN, encode, exchange};
use crate::url::with_query;

#[derive(Clone, PartialEq)]
pub struct Proposal {
    method: Method,
    path: String,
    body: Result<Option<Body>, Problem>,
    per_minute: Option<u32>,
}

impl Proposal {
    pub fn post(path: impl Into<String>, body: &impl Serialize) -> Self {
        Self { method: Method::POST, body: encode(body).map(Some), ..Self::delete(path) }
    }

    pub fn patch(path: impl Into<String>, body: &impl Serialize) -> Self {
        Self { method: Method::PATCH, ..Self::post(path, body) }
    }

    pub fn delete(path: impl Into<String>) -> Self {
        Self { method: Method::DELETE, path: path.into(), body: Ok(None), per_minute: None }
    }

    pub fn upload(path: &str, file: Vec<u8>) -> Self {
        Self { method: Method::POST, body: Ok(Some(Body::Csv(file.into()))), ..Self::delete(path) }
    }

    /// The same, with its moves at this many a minute.
    pub fn at(&self, per_minute: Option<u32>) -> Self {
        Self { per_minute, ..self.clone() }
    }

    pub async fn preview(&self) -> Result<Preview, Problem> {
        self.send(&format!("{}{DRY_RUN}", self.path)).await
    }

    /// Makes the change, unless the cloud is no longer the one that was `seen`.
    pub async fn make<T: DeserializeOwned>(&self, seen: Option<&Preview>) -> Result<T, Problem> {
        let rate = self.per_minute.map(|rate| rate.to_string()).unwrap_or_default();
        let version = seen.map_or("", |preview| &preview.version);
        self.send(&with_query(&self.path, [("if_version", version), ("per_minute", &rate)])).await
    }

    async fn send<T: DeserializeOwned>(&self, path: &str) -> Result<T, Problem> {
        decode(exchange(self.method.clone(), path, self.body.clone()?).await)
    }
}
