//! A typed client of the Roost API.

mod commands;
mod rehearsal;
mod sites;

use std::time::Duration;

pub use reqwest::Method;
use reqwest::{RequestBuilder, Response, StatusCode};
use roost_model::{
    Agent, Assignment, Check, CheckResult, CheckSpec, DATABASE_LOST_HEADER, DeliveryLedger,
    Dependents, Event, Failover, FailoverReport, Fingerprint, Group, GroupNaming, Handover, Intent,
    IssuedToken, Limit, Master, NewToken, Outcome, Overview, Page, Problem, Regrouping, Secret,
    Server, ServerPatch, Status, Term, Topology,
};
use roost_tls::Trust;
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

pub use self::commands::Lines;

const DEADLINE: Duration = Duration::from_secs(30);

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server answered, and said no.
    #[error(transparent)]
    Refused(Problem),
    #[error("no answer from a Roost server")]
    Transport(#[from] reqwest::Error),
    #[error("{}", roost_tls::NOT_TLS)]
    NotTls,
    #[error("not a valid URL")]
    Url(#[from] url::ParseError),
    #[error(transparent)]
    Tls(#[from] roost_tls::Error),
}

impl Error {
    /// What went wrong with its deepest cause, which is the one that a person can act on.
    pub fn explained(&self) -> String {
        let causes = std::iter::successors(std::error::Error::source(self), |cause| cause.source());
        causes.last().map_or_else(|| self.to_string(), |cause| format!("{self} ({cause})"))
    }
}

/// One caller's way to one server.
#[derive(Debug, Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
    token: Secret,
    on_stale: fn(&str),
}

impl Client {
    /// `server` is the root of a server, such as `http://east-1:7080`.
    pub fn new(server: &str, token: Secret) -> Result<Self> {
        let tls = Trust(Fingerprint::in_token(&token)).config()?;
        let http = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .user_agent(concat!("roost/", env!("CARGO_PKG_VERSION")))
            .no_proxy()
            .timeout(DEADLINE)
            .build()?;
        Ok(Self { http, base: Url::parse(server)?.join("/api/v1/")?, token, on_stale: |_| () })
    }

    /// Calls `on_stale` for each answer from a server that has lost its database, with the time of that loss.
    pub fn on_stale(self, on_stale: fn(&str)) -> Self {
        Self { on_stale, ..self }
    }

    pub async fn status(&self) -> Result<Status> {
        self.get("status").await
    }

    pub async fn overview(&self) -> Result<Overview> {
        self.get("overview").await
    }

    pub async fn topology(&self) -> Result<Topology> {
        self.get("topology").await
    }

    pub async fn servers(&self) -> Result<Vec<Server>> {
        self.all("servers").await
    }

    pub async fn server(&self, name: &str) -> Result<Server> {
        self.get(&format!("servers/{name}")).await
    }

    pub async fn patch_server(&self, name: &str, patch: &ServerPatch) -> Result<Server> {
        self.send(Method::PATCH, &format!("servers/{name}"), patch).await
    }

    pub async fn set_mode(&self, name: &str, mode: Intent) -> Result<Server> {
        self.patch_server(name, &ServerPatch { mode: Some(mode), ..ServerPatch::default() }).await
    }

    pub async fn agents(&self) -> Result<Vec<Agent>> {
        self.all("agents").await
    }

    pub async fn agent(&self, name: &str) -> Result<Agent> {
        self.get(&format!("agents/{name}")).await
    }

    pub async fn groups(&self) -> Result<Vec<Group>> {
        self.all("groups").await
    }

    pub async fn create_group(&self, group: &GroupNaming) -> Result<Group> {
        self.post("groups", group).await
    }

    pub async fn assign(&self, assignment: Assignment) -> Result<Outcome> {
        self.post("memberships", &Regrouping { assignments: vec![assignment] }).await
    }

    pub async fn put_check(&self, name: &str, spec: &CheckSpec) -> Result<Check> {
        self.send(Method::PUT, &format!("checks/{name}"), spec).await
    }

    pub async fn check(&self, name: &str) -> Result<Check> {
        self.get(&format!("checks/{name}")).await
    }

    /// An agent's results of one check, newest first.
    pub async fn results(&self, agent: &str, check: &str) -> Result<Vec<CheckResult>> {
        self.all(&format!("agents/{agent}/results?check={check}")).await
    }

    pub async fn ledger(&self, agent: &str) -> Result<DeliveryLedger> {
        self.get(&format!("agents/{agent}/ledger")).await
    }

    /// The events that match a search, newest first.
    pub async fn events(&self, search: &str) -> Result<Vec<Event>> {
        let search: String = url::form_urlencoded::byte_serialize(search.as_bytes()).collect();
        self.all(&format!("events?q={search}")).await
    }

    pub async fn master(&self) -> Result<Master> {
        self.get("master").await
    }

    pub async fn terms(&self) -> Result<Vec<Term>> {
        self.all("master/history").await
    }

    pub async fn hand_over(&self, handover: &Handover) -> Result<Master> {
        self.post("master/handover", handover).await
    }

    pub async fn failovers(&self) -> Result<Vec<Failover>> {
        self.all("failovers").await
    }

    pub async fn failover(&self, id: i64) -> Result<FailoverReport> {
        self.get(&format!("failovers/{id}")).await
    }

    pub async fn create_token(&self, token: &NewToken) -> Result<IssuedToken> {
        self.post("tokens", token).await
    }

    /// Ends the session whose secret this client has.
    pub async fn sign_out(&self) -> Result<()> {
        self.answer(self.http.post(self.base.join("sign-out")?)).await.map(drop)
    }

    /// Reads any route; `path` is what follows `/api/v1/`.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        Ok(self.answer(self.http.get(self.base.join(path)?)).await?.json().await?)
    }

    /// Reads a route that answers with a file.
    pub async fn text(&self, path: &str) -> Result<String> {
        Ok(self.answer(self.http.get(self.base.join(path)?)).await?.text().await?)
    }

    /// Reads every page of a list.
    pub async fn all<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let joint = if path.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        loop {
            let page: Page<T> = self
                .get(&format!("{path}{joint}limit={}&offset={}", Limit::MAX, items.len()))
                .await?;
            let is_last = page.items.is_empty() || items.len() + page.items.len() >= page.total;
            items.extend(page.items);
            if is_last {
                return Ok(items);
            }
        }
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.send(Method::POST, path, body).await
    }

    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        Ok(self
            .answer(self.http.request(method, self.base.join(path)?).json(body))
            .await?
            .json()
            .await?)
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        self.answer(self.http.delete(self.base.join(path)?)).await.map(drop)
    }

    /// Removes a user or revokes a token, and returns what ended with it.
    pub async fn delete_with_dependents(&self, path: &str) -> Result<Dependents> {
        let response = self.answer(self.http.delete(self.base.join(path)?)).await?;
        if response.status() == StatusCode::NO_CONTENT {
            return Ok(Dependents::default());
        }
        Ok(response.json().await?)
    }

    async fn answer(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.bearer_auth(self.token.expose()).send().await;
        let response = response.map_err(|error| match roost_tls::met_plain_http(&error) {
            true => Error::NotTls,
            false => error.into(),
        })?;
        if response.status().is_success() {
            let lost_at = response.headers().get(DATABASE_LOST_HEADER);
            lost_at.and_then(|at| at.to_str().ok()).into_iter().for_each(self.on_stale);
            Ok(response)
        } else {
            Err(Error::Refused(response.json().await?))
        }
    }
}
