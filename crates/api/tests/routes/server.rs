//! One server on SQLite, and a client of it in any role.

use std::fmt::Debug;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use roost_api::ClientAddress;
use roost_client::{Client, Error};
use roost_cloud::access::issue_token;
use roost_cloud::{Cloud, Settings, SignInSettings, Timing};
use roost_engine::liveness::Lease;
use roost_model::{NewToken, Role, Secret};
use roost_state::membership::Joining;
use roost_store::{FEWEST_CONNECTIONS, Location, Store};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;

use crate::fixtures::admin;

/// The server `a`, in the group `east`.
pub struct Server {
    /// An admin's client.
    pub api: Client,
    pub cloud: Arc<Cloud>,
    pub url: String,
    http: reqwest::Client,
    folder: Arc<TempDir>,
}

impl Server {
    pub async fn start() -> Self {
        Self::start_with(SignInSettings::default()).await
    }

    pub async fn start_with(sign_in: SignInSettings) -> Self {
        Self::start_in(Arc::new(TempDir::new().unwrap()), "a", "east", sign_in).await
    }

    /// Another server of the same cloud.
    pub async fn beside(&self, name: &str, group: &str) -> Self {
        Self::start_in(Arc::clone(&self.folder), name, group, SignInSettings::default()).await
    }

    async fn start_in(
        folder: Arc<TempDir>,
        name: &str,
        group: &str,
        sign_in: SignInSettings,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let server = Joining {
            name: name.parse().unwrap(),
            endpoint: address.to_string().parse().unwrap(),
            second_endpoint: None,
            host: "test".to_owned(),
            group: group.parse().ok(),
            weight: Default::default(),
            capacity: None,
            most_agents: u32::MAX,
            site: None,
            maintenance: false,
            rejoin: false,
            lease: Lease::new(Duration::from_secs(5)).unwrap(),
            connection_cap: FEWEST_CONNECTIONS,
            flags: Default::default(),
        };
        let second = Duration::from_secs(1);
        let timing =
            Timing { move_wave: second, move_rate: 500, proof_interval: second, steady: second };
        let settings = Settings {
            server,
            console_hosts: Vec::new(),
            network: None,
            caller: None,
            timing,
            sign_in,
        };
        let store =
            Store::open(&Location::Sqlite(folder.path().join("roost.db")), FEWEST_CONNECTIONS)
                .await;
        let cloud = Cloud::join(store.unwrap(), settings).await.unwrap().cloud;
        let router = roost_api::router(Arc::clone(&cloud))
            .layer(Extension(ClientAddress(Ipv4Addr::LOCALHOST.into())));
        tokio::spawn(axum::serve(listener, router).into_future());
        let (url, http) =
            (format!("http://{address}"), reqwest::Client::builder().no_proxy().build().unwrap());
        let api = Client::new(&url, token(&cloud, Role::Admin).await).unwrap();
        Self { api, cloud, url, http, folder }
    }

    pub async fn token(&self, role: Role) -> Secret {
        token(&self.cloud, role).await
    }

    /// A token of an operator who is limited to these groups.
    pub async fn limited_token(&self, groups: &[&str]) -> Secret {
        let new = json!({"name": "limited", "role": "operator", "groups": groups});
        call(&self.api, "POST tokens", new).await.unwrap()["token"].as_str().unwrap().into()
    }

    /// A client with a new token.
    pub async fn client(&self, role: Role) -> Client {
        Client::new(&self.url, self.token(role).await).unwrap()
    }

    /// A client of a new user, who has signed in.
    pub async fn user(&self, name: &str, role: Role) -> Client {
        let password = "long enough";
        call(&self.api, "POST users", json!({"name": name, "password": password, "role": role}))
            .await
            .unwrap();
        let sign_in = self
            .anonymous("POST", "/api/v1/sign-in")
            .json(&json!({"name": name, "password": password}));
        let answer = sign_in.send().await.unwrap();
        let cookie = answer.headers()["set-cookie"].to_str().unwrap();
        Client::new(&self.url, cookie.split(['=', ';']).nth(1).unwrap().into()).unwrap()
    }

    /// A request with no credential.
    pub fn anonymous(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        self.http.request(method.parse().unwrap(), format!("{}{path}", self.url))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.cloud.halt();
    }
}

async fn token(cloud: &Cloud, role: Role) -> Secret {
    let new = NewToken::new(role.as_str().parse().unwrap(), role);
    issue_token(cloud.journal(), &admin("test"), new).await.unwrap().token
}

/// Calls the API in plain JSON, as an outside script would: `PATCH servers/a`.
pub async fn call(api: &Client, line: &str, body: Value) -> Result<Value, Error> {
    let (method, path) = line.split_once(' ').unwrap();
    api.send(method.parse().unwrap(), path, &body).await
}

#[track_caller]
pub fn assert_refused(answer: Result<impl Debug, Error>, status: u16, cause: &str) {
    let is_it = matches!(&answer, Err(Error::Refused(it)) if it.status == status && it.detail.contains(cause));
    assert!(is_it, "expected {status} with {cause:?}, and got {answer:?}");
}
