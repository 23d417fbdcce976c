//! Renders a console page. It reads the API in process with the visitor's own credentials, so it has no
//! private powers.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_SECURITY_POLICY, COOKIE, USER_AGENT};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use futures::FutureExt;
use leptos::nonce::use_nonce;
use leptos::prelude::{provide_context, use_context};
use leptos_axum::ResponseOptions;
use roost_api::ClientAddress;
use roost_app::{Backend, Build, SetStatus};
use tower::ServiceExt;
use url::form_urlencoded::byte_serialize;

/// The API as one visitor sees it.
#[derive(Clone)]
struct Visitor {
    api: Router,
    credentials: HeaderMap,
    from: Option<ClientAddress>,
}

impl Visitor {
    async fn get(self, path: String) -> (u16, Vec<u8>) {
        let Ok(mut request) = Request::get(path).body(Body::empty()) else {
            return (StatusCode::BAD_REQUEST.as_u16(), Vec::new());
        };
        *request.headers_mut() = self.credentials;
        if let Some(from) = self.from {
            request.extensions_mut().insert(from);
        }
        let Ok(response) = self.api.oneshot(request).await;
        let status = response.status().as_u16();
        (status, to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default().into())
    }
}

pub async fn render(State(api): State<Router>, request: Request) -> Response {
    let credentials = request
        .headers()
        .iter()
        .filter(|(name, _)| [COOKIE, AUTHORIZATION, USER_AGENT].contains(name));
    let credentials = credentials.map(|(name, value)| (name.clone(), value.clone())).collect();
    let from = request.extensions().get::<ClientAddress>().copied();
    let visitor = Visitor { api, credentials, from };

    let path = request.uri().path();
    let is_open =
        path == "/sign-in" || path == roost_model::CALLBACK_PAGE || path.starts_with("/welcome/");
    if !is_open
        && visitor.clone().get(format!("{}/me", roost_api::PREFIX)).await.0
            == StatusCode::UNAUTHORIZED
    {
        let wanted = request.uri().path_and_query().map_or("/", |wanted| wanted.as_str());
        let next: String = byte_serialize(wanted.as_bytes()).collect();
        return Redirect::to(&format!("/sign-in?next={next}")).into_response();
    }
    leptos_axum::render_app_async_with_context(move || provide(visitor.clone()), roost_app::shell)(
        request,
    )
    .await
}

fn provide(visitor: Visitor) {
    provide_context(Backend::new(move |path| visitor.clone().get(path).boxed()));
    provide_context(Build(super::assets::BUILD.as_str()));
    let Some((response, nonce)) = use_context::<ResponseOptions>().zip(use_nonce()) else { return };
    let policy = format!(
        "default-src 'self'; script-src 'self' 'nonce-{nonce}' 'wasm-unsafe-eval'; \
         style-src 'self'; style-src-attr 'unsafe-inline'; object-src 'none'; \
         img-src 'self' data:; base-uri 'none'; form-action 'self'; \
         frame-ancestors 'none'"
    );
    if let Ok(policy) = HeaderValue::try_from(policy) {
        response.insert_header(CONTENT_SECURITY_POLICY, policy);
    }
    provide_context(SetStatus::new(move |status| {
        response
            .set_status(StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR));
    }));
}
