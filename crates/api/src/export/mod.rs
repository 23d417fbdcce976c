//! `?format=csv` on any list: every page of it, as a file. With `table=FIELD`, the same for a list inside another
//! answer.
//!
//! A route whose list can be long takes the extension [`Export`], and answers with [`stream_csv`]. Any other is
//! asked for its pages, so that search, order and authorization are the list's own.

mod rows;
mod stream;

use std::collections::HashSet;
use std::sync::Arc;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use futures::TryStreamExt;
use futures::stream::{iter, try_unfold};
use roost_model::{Limit, Page, Problem};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use utoipa::openapi::OpenApi;

use self::stream::CSV;
pub use self::stream::{Export, in_batches, stream_csv};
use crate::ApiError;
use crate::blocking::aside;

pub async fn lists_as_csv(
    State(document): State<Arc<OpenApi>>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let query = request.uri().query().unwrap_or_default().to_owned();
    if request.method() != Method::GET || !query.split('&').any(|pair| pair == "format=csv") {
        return Ok(next.run(request).await);
    }
    let is_own = |pair: &&str| {
        ["format=", "table=", "limit=", "offset="].iter().any(|key| pair.starts_with(key))
    };
    let filters: String =
        query.split('&').filter(|pair| !is_own(pair)).flat_map(|pair| [pair, "&"]).collect();
    let (mut parts, _) = request.into_parts();
    let path = parts.uri.path().to_owned();
    let uri = format!("{path}?{filters}");

    if let Some(table) = query.split('&').find_map(|pair| pair.strip_prefix("table=")) {
        let response = ask(next, parts, uri).await?;
        if !response.status().is_success() {
            return Ok(response);
        }
        let items = table_in(&body_of(response).await?, table).ok_or_else(no_list)?;
        let export = Export { path: format!("{path}/{table}"), document, route: None };
        return stream_csv(export, iter([Ok(items)])).await;
    }

    let route = parts.extensions.get::<MatchedPath>().map(|route| route.as_str().to_owned());
    let export = Export { path, document, route };
    parts.extensions.insert(export.clone());
    let mut pages = Pages { next, parts, uri, offset: Some(0), last: HashSet::new() };
    let response = pages.request(0).await?;
    let is_streamed = response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == CSV);
    if is_streamed || !response.status().is_success() {
        return Ok(response);
    }
    let first = pages.take_in(0, response).await?;
    let all = try_unfold((Some(first), pages), |(first, mut pages)| async move {
        let items = match first {
            None => pages.read_on().await?,
            first => first,
        };
        Ok::<_, Problem>(items.map(|items| (in_batches(items.into_iter()), (None, pages))))
    });
    stream_csv(export, all.try_flatten()).await
}

type Items = Vec<Box<RawValue>>;

/// The pages of a route's list, each as long as the route gives it to an export.
struct Pages {
    next: Next,
    parts: Parts,
    uri: String,
    /// Where the next page begins, if there is one.
    offset: Option<usize>,
    /// The items of the page before it.
    last: HashSet<String>,
}

impl Pages {
    async fn request(&mut self, offset: usize) -> Result<Response, Problem> {
        let uri = format!("{}limit={}&offset={offset}", self.uri, Limit::MAX);
        ask(self.next.clone(), self.parts.clone(), uri).await
    }

    async fn read_on(&mut self) -> Result<Option<Items>, Problem> {
        let Some(offset) = self.offset else { return Ok(None) };
        let response = self.request(offset).await?;
        if !response.status().is_success() {
            return Err(Problem::unavailable(format!("a page got HTTP {}", response.status())));
        }
        self.take_in(offset, response).await.map(Some)
    }

    async fn take_in(&mut self, offset: usize, response: Response) -> Result<Items, Problem> {
        let json = body_of(response).await?;
        let page = aside(move || {
            serde_json::from_slice::<Page<Box<RawValue>>>(&json).map_err(|_| no_list())
        });
        let (Page { mut items, total }, most) = (page.await?, Limit::FILE.get() as usize);
        if !items.iter().all(|item| item.get().starts_with('{')) {
            return Err(no_list());
        }
        // Once the file has begun, a list that has grown past the limit is still sent whole.
        if offset == 0 && total > most {
            let detail =
                format!("That is {total} rows, and a file holds {most}. Narrow the search.");
            return Err(Problem::invalid(detail));
        }
        self.offset = Some(offset + items.len()).filter(|next| (offset + 1..total).contains(next));
        // A list that grows at its head pushes rows from one page onto the next.
        let last = std::mem::take(&mut self.last);
        if self.offset.is_some() {
            self.last = items.iter().map(|item| item.get().to_owned()).collect();
        }
        items.retain(|item| !last.contains(item.get()));
        Ok(items)
    }
}

async fn ask(next: Next, mut parts: Parts, uri: String) -> Result<Response, Problem> {
    parts.uri = uri.parse().map_err(Problem::invalid)?;
    Ok(next.run(Request::from_parts(parts, Body::empty())).await)
}

async fn body_of(response: Response) -> Result<Bytes, Problem> {
    to_bytes(response.into_body(), usize::MAX).await.map_err(Problem::unavailable)
}

/// `table` is the way to a list in `json`, with dots between the fields.
fn table_in(json: &[u8], table: &str) -> Option<Vec<Value>> {
    let whole: Value = serde_json::from_slice(json).ok()?;
    let list = table.split('.').try_fold(&whole, |value, field| value.get(field))?;
    let row = |item: &Value| match item {
        Value::String(_) => Some(json!({table: item})),
        _ => item.is_object().then(|| item.clone()),
    };
    list.as_array()?.iter().map(row).collect()
}

fn no_list() -> Problem {
    Problem::invalid(
        "Only a list can be had as CSV. For one inside an answer, name its field with table=.",
    )
}
