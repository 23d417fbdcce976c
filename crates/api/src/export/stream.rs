//! Sends a file batch by batch, as fast as the client takes it.

use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use roost_model::Problem;
use serde::Serialize;
use serde_json::Value;
use utoipa::openapi::OpenApi;

use super::rows::{Row, columns, header, lines};
use crate::blocking::aside;
use crate::{ApiError, PREFIX};

pub(super) const CSV: &str = "text/csv; charset=utf-8";
const BATCH: usize = 1_000;

/// The extension of a request that asks for a list as CSV.
#[derive(Clone)]
pub struct Export {
    /// What the file is named after.
    pub(super) path: String,
    pub(super) document: Arc<OpenApi>,
    /// The route, if its page is what is exported.
    pub(super) route: Option<String>,
}

/// Takes items only as they are needed.
pub fn in_batches<T>(
    items: impl Iterator<Item = T>,
) -> impl Stream<Item = Result<Vec<T>, Problem>> {
    stream::iter(items).chunks(BATCH).map(Ok)
}

/// Answers with a file of these items. An error in the first batch is answered as a problem. A later one cuts
/// the connection, so that no client takes a part for the whole.
pub async fn stream_csv<T: Serialize + Send + 'static>(
    export: Export,
    batches: impl Stream<Item = Result<Vec<T>, Problem>> + Send + 'static,
) -> Result<Response, ApiError> {
    let mut batches = batches.boxed();
    let first = batches.try_next().await?.unwrap_or_default();
    let second = batches.next().await;
    let (is_whole, Export { path, document, route }) = (second.is_none(), export);
    let (columns, beginning) = aside(move || {
        let rows = rows_of(&first)?;
        let mut columns = columns(&rows);
        // An item may leave a field out, so only the whole of a list shows all its columns.
        if rows.is_empty() || !is_whole {
            let declared = route.and_then(|route| declared_columns(&document, &route));
            for column in declared.unwrap_or_default() {
                if !columns.contains(&column) {
                    columns.push(column);
                }
            }
        }
        let beginning = [header(&columns)?, lines(&columns, &rows)?].concat();
        Ok((Arc::new(columns), beginning))
    })
    .await?;

    let rest = stream::iter(second).chain(batches).and_then(move |batch| {
        let columns = Arc::clone(&columns);
        aside(move || lines(&columns, &rows_of(&batch)?))
    });
    let file = stream::iter([Ok::<_, Problem>(beginning)]).chain(rest);
    let name = path.trim_matches('/').replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let disposition = format!("attachment; filename=\"roost-{name}.csv\"");
    let headers = [(CONTENT_TYPE, CSV.to_owned()), (CONTENT_DISPOSITION, disposition)];
    Ok((headers, Body::from_stream(file)).into_response())
}

fn rows_of<T: Serialize>(items: &[T]) -> Result<Vec<Row>, Problem> {
    items.iter().map(Row::of).collect()
}

/// Every field that a route's items can have.
fn declared_columns(document: &OpenApi, route: &str) -> Option<Vec<String>> {
    fn resolved<'a>(document: &'a Value, schema: &'a Value) -> &'a Value {
        let pointer = schema["$ref"].as_str().and_then(|link| link.strip_prefix('#'));
        pointer.and_then(|pointer| document.pointer(pointer)).unwrap_or(schema)
    }
    fn fields(document: &Value, schema: &Value) -> Vec<String> {
        let schema = resolved(document, schema);
        let own = schema["properties"].as_object().into_iter().flat_map(|own| own.keys().cloned());
        let parts =
            ["allOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        own.chain(parts.flat_map(|part| fields(document, part))).collect()
    }
    let document = serde_json::to_value(document).ok()?;
    let answer = &document["paths"][route.strip_prefix(PREFIX)?]["get"]["responses"]["200"];
    let page = resolved(&document, &answer["content"]["application/json"]["schema"]);
    Some(fields(&document, &page["properties"]["items"]["items"]))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use axum::body::to_bytes;
    use serde_json::json;

    use super::*;

    fn export() -> Export {
        Export { path: "/things".to_owned(), document: Arc::default(), route: None }
    }

    #[tokio::test]
    async fn an_error_is_a_problem_at_first_and_later_breaks_the_download() {
        let (good, bad) = (Ok(vec![json!({"n": 1})]), Err(Problem::unavailable("it is away")));
        assert!(stream_csv(export(), stream::iter([bad.clone(), good.clone()])).await.is_err());
        let answer = stream_csv(export(), stream::iter([good, bad])).await.unwrap();
        assert!(to_bytes(answer.into_body(), usize::MAX).await.is_err());
    }

    #[tokio::test]
    async fn items_are_made_only_as_the_client_reads() {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let items = (0..5 * BATCH).map(|_| json!({"n": MADE.fetch_add(1, Ordering::Relaxed)}));
        let answer = stream_csv(export(), in_batches(items)).await.unwrap();
        assert_eq!(MADE.load(Ordering::Relaxed), 2 * BATCH);
        let file = to_bytes(answer.into_body(), usize::MAX).await.unwrap();
        assert_eq!(str::from_utf8(&file).unwrap().lines().count(), 1 + 5 * BATCH);
    }
}
