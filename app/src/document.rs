//! The whole HTML document, as the server renders it.

use std::sync::Arc;

use futures::future::{BoxFuture, join_all};
use leptos::nonce::use_nonce;
use leptos::prelude::*;
use leptos_router::location::RequestUrl;
use roost_model::Problem;

use crate::api::{self, Answer, FirstPaint};
use crate::frame::{RESTORE_THEME, WATCHDOG, title_of};
use crate::{App, url};

const BOOTSTRAP: &str = "import init, { start } from '/assets/roost.js';
await init({ module_or_path: '/assets/roost_bg.wasm' });
start();";

/// How deeply one read may depend on another. Whatever lies deeper loads in the browser.
const MOST_PASSES: usize = 6;

type Get = dyn Fn(String) -> BoxFuture<'static, (u16, Vec<u8>)> + Send + Sync;

/// Context: answers a `GET` of the API in process, with the credentials of the page's request.
#[derive(Clone)]
pub struct Backend(Arc<Get>);

impl Backend {
    /// `get` takes a path such as `/api/v1/servers`, and gives the status and the body.
    pub fn new(
        get: impl Fn(String) -> BoxFuture<'static, (u16, Vec<u8>)> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(get))
    }
}

/// Context: what `/assets/build` answers on this server. The wall reloads itself when that answer changes.
#[derive(Clone, Copy)]
pub struct Build(pub &'static str);

/// Context: sets the status of the page's response.
#[derive(Clone)]
pub struct SetStatus(Arc<dyn Fn(u16) + Send + Sync>);

impl SetStatus {
    pub fn new(set: impl Fn(u16) + Send + Sync + 'static) -> Self {
        Self(Arc::new(set))
    }
}

/// The document for the request in context, complete before any wasm arrives.
pub fn shell() -> impl IntoView {
    Suspend::new(async {
        let (body, first_paint) = render().await;
        if let Some(SetStatus(set)) = use_context().filter(|_| first_paint.is_not_found()) {
            set(404);
        }
        let url = use_context::<RequestUrl>().and_then(|url| url.parse().ok());
        let path = url.as_ref().map_or("/", |url| url.path());
        let build = use_context::<Build>().map_or("", |build| build.0);
        let watchdog = (path == url::WALL)
            .then(|| view! { <script type="module" nonce=use_nonce() inner_html=WATCHDOG /> });
        // As a child, the title would be followed by a marker, which there is shown as text.
        let title = title_of(path);
        let title = title.replace('&', "&amp;").replace('<', "&lt;");

        view! {
            <!DOCTYPE html>
            <html lang="en">
                <head>
                    <meta charset="utf-8" />
                    <meta name="viewport" content="width=device-width, initial-scale=1" />
                    <meta name="build" content=build />
                    <title inner_html=title />
                    <link rel="icon" href="/assets/favicon.svg" type="image/svg+xml" />
                    <script nonce=use_nonce() inner_html=RESTORE_THEME />
                    <link rel="stylesheet" href="/assets/roost.css" />
                    <script
                        type="application/json"
                        id=FirstPaint::ELEMENT
                        inner_html=first_paint.to_script()
                    />
                    <script type="module" nonce=use_nonce() inner_html=BOOTSTRAP />
                    {watchdog}
                </head>
                <body>
                    <div id="console" inner_html=body />
                </body>
            </html>
        }
    })
}

/// Renders the console, fetches what it asked for, and renders again until it asks for no more.
async fn render() -> (String, FirstPaint) {
    let first_paint = FirstPaint::default();
    let pass = || {
        Owner::new().with(|| {
            provide_context(first_paint.clone());
            App().to_html()
        })
    };
    let mut body = pass();
    for _ in 1..MOST_PASSES {
        let wanted = first_paint.take_wanted();
        if wanted.is_empty() {
            break;
        }
        let answers = join_all(wanted.iter().map(|path| get(path))).await;
        first_paint.extend(wanted.into_iter().zip(answers));
        body = pass();
    }
    (body, first_paint)
}

async fn get(path: &str) -> Answer {
    let Backend(get) =
        use_context().ok_or_else(|| Problem::unavailable("The console has no API to read."))?;
    let (status, body) = get(format!("{}/{path}", url::API)).await;
    api::answer(status, String::from_utf8_lossy(&body).into_owned())
}
