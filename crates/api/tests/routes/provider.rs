//! What the overview and `roost doctor` learn of the identity provider.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use roost_cloud::SignInSettings;
use roost_cloud::oidc::{PROVIDER_CHECK, Provider, ProviderSettings};
use roost_cloud::workers::list_workers;
use roost_model::Severity;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use crate::server::Server;

/// Starts a provider that only describes itself, and only while `is_up`. Returns its issuer.
async fn start_provider(is_up: Arc<AtomicBool>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let issuer = format!("http://{}", listener.local_addr().unwrap());
    let metadata = json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/auth"),
        "jwks_uri": format!("{issuer}/keys"),
        "response_types_supported": ["code"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["RS256"],
    });
    let describe = move || {
        let is_up = is_up.load(Ordering::SeqCst);
        let status = if is_up { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        std::future::ready((status, Json(metadata.clone())))
    };
    let router: Router = Router::new()
        .route("/.well-known/openid-configuration", get(describe))
        .route("/keys", get(|| std::future::ready(Json(json!({"keys": []})))));
    tokio::spawn(axum::serve(listener, router).into_future());
    issuer
}

async fn until_the_check_says(server: &Server, words: &str) {
    let waiting = async {
        loop {
            let workers = list_workers(&server.cloud.node, None).await.unwrap();
            if workers.iter().any(|it| it.name == PROVIDER_CHECK && it.summary.contains(words)) {
                return;
            }
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(Duration::from_secs(60), waiting).await.unwrap();
}

async fn until_the_overview_warns(server: &Server, warns: bool) {
    let waiting = async {
        loop {
            let findings = server.api.overview().await.unwrap().findings;
            let found = findings.iter().find(|it| it.text.contains("use the identity provider"));
            if found.map(|it| it.severity) == warns.then_some(Severity::Warning) {
                return;
            }
            sleep(Duration::from_millis(100)).await;
        }
    };
    timeout(Duration::from_secs(60), waiting).await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_server_reports_whether_it_can_use_the_provider() {
    let is_up = Arc::new(AtomicBool::new(false));
    let provider = Provider::new(ProviderSettings {
        issuer: start_provider(Arc::clone(&is_up)).await,
        name: "test".to_owned(),
        client_id: "roost".to_owned(),
        client_secret: None,
        scopes: Vec::new(),
        asks_consent: false,
        groups_claim: "groups".to_owned(),
        mappings: Vec::new(),
        recheck: Duration::from_mins(5),
    });
    let settings = SignInSettings { provider: Some(Arc::new(provider)), refuses_passwords: false };
    let server = Server::start_with(settings).await;

    until_the_check_says(&server, "It cannot use the identity provider").await;
    until_the_overview_warns(&server, true).await;
    is_up.store(true, Ordering::SeqCst);
    until_the_check_says(&server, "It read the endpoints and keys").await;
    until_the_overview_warns(&server, false).await;
}
