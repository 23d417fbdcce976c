//! `?format=csv` on any list: every page of it, as a file that is safe to open in a spreadsheet. With
//! `table=FIELD`, the same for a list inside another answer.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use csv::{QuoteStyle, Terminator, WriterBuilder};
use roost_model::{Limit, Page, Problem};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use utoipa::openapi::OpenApi;

use crate::{ApiError, PREFIX};

const MOST_ROWS: usize = 100_000;
/// Without it, Excel takes UTF-8 for its own code page.
const BOM: &[u8] = "\u{feff}".as_bytes();

/// Asks the route itself for each page, so that search, order and authorization are the list's own.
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
    let table = query.split('&').find_map(|pair| pair.strip_prefix("table="));
    let (mut parts, _) = request.into_parts();
    let path = parts.uri.path().to_owned();

    let (mut rows, mut last_page) = (Vec::new(), HashSet::new());
    for offset in (0..MOST_ROWS).step_by(Limit::MAX as usize) {
        let uri = match table {
            Some(_) => format!("{path}?{filters}"),
            None => format!("{path}?{filters}limit={}&offset={offset}", Limit::MAX),
        };
        parts.uri = uri.parse().map_err(Problem::invalid)?;
        let response = next.clone().run(Request::from_parts(parts.clone(), Body::empty())).await;
        if !response.status().is_success() {
            return Ok(response);
        }
        let json =
            to_bytes(response.into_body(), usize::MAX).await.map_err(Problem::unavailable)?;
        let Page { items, total } = page(&json, table).ok_or_else(|| {
            Problem::invalid("Only a list can be had as CSV. For one inside an answer, name its field with table=.")
        })?;
        if total > MOST_ROWS {
            let detail =
                format!("That is {total} rows, and a file holds {MOST_ROWS}. Narrow the search.");
            return Err(Problem::invalid(detail).into());
        }
        // A list that grows at its head pushes rows from one page onto the next.
        rows.extend(items.iter().filter(|row| !last_page.contains(*row)).cloned());
        last_page = items.into_iter().collect();
        if table.is_some() || offset + Limit::MAX as usize >= total {
            break;
        }
    }

    let name = format!("{path}/{}", table.unwrap_or_default());
    let name = name.trim_matches('/').replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let columns = match parts.extensions.get::<MatchedPath>() {
        Some(route) if rows.is_empty() && table.is_none() => {
            declared_columns(&document, route.as_str()).unwrap_or_default()
        }
        _ => columns(&rows),
    };
    let disposition = format!("attachment; filename=\"roost-{name}.csv\"");
    let headers =
        [(CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()), (CONTENT_DISPOSITION, disposition)];
    Ok((headers, write(&columns, &rows).map_err(Problem::unavailable)?).into_response())
}

/// `table` is the way to a list in `json`, with dots between the fields.
fn page(json: &[u8], table: Option<&str>) -> Option<Page<Row>> {
    let Some(table) = table else { return serde_json::from_slice(json).ok() };
    let whole: Value = serde_json::from_slice(json).ok()?;
    let list = table.split('.').try_fold(&whole, |value, field| value.get(field))?;
    let row = |item: &Value| match item {
        Value::String(_) => Some(Row(vec![(table.to_owned(), cell(item))])),
        _ => Row::deserialize(item).ok(),
    };
    let items: Vec<_> = list.as_array()?.iter().map(row).collect::<Option<_>>()?;
    Some(Page { total: items.len(), items })
}

fn columns(rows: &[Row]) -> Vec<String> {
    let mut columns = Vec::new();
    for (column, _) in rows.iter().flat_map(|row| &row.0) {
        if !columns.contains(column) {
            columns.push(column.clone());
        }
    }
    columns
}

/// The fields of a route's items, so that a list with none still has a header.
fn declared_columns(document: &OpenApi, route: &str) -> Option<Vec<String>> {
    fn resolved<'a>(document: &'a Value, schema: &'a Value) -> &'a Value {
        let pointer = schema["$ref"].as_str().and_then(|link| link.strip_prefix('#'));
        pointer.and_then(|pointer| document.pointer(pointer)).unwrap_or(schema)
    }
    fn fields(document: &Value, schema: &Value) -> Vec<String> {
        let schema = resolved(document, schema);
        let own = schema["properties"].as_object().into_iter().flat_map(|own| own.keys().cloned());
        let parts = schema["allOf"].as_array().into_iter().flatten();
        own.chain(parts.flat_map(|part| fields(document, part))).collect()
    }
    let document = serde_json::to_value(document).ok()?;
    let answer = &document["paths"][route.strip_prefix(PREFIX)?]["get"]["responses"]["200"];
    let page = resolved(&document, &answer["content"]["application/json"]["schema"]);
    Some(fields(&document, &page["properties"]["items"]["items"]))
}

fn write(columns: &[String], rows: &[Row]) -> csv::Result<Vec<u8>> {
    let mut file = BOM.to_vec();
    // Quotes keep a cell whole even where the list separator is a semicolon.
    let mut writer = WriterBuilder::new()
        .quote_style(QuoteStyle::NonNumeric)
        .terminator(Terminator::CRLF)
        .from_writer(&mut file);
    if !columns.is_empty() {
        writer.write_record(columns)?;
    }
    for Row(cells) in rows {
        let cell = |column: &String| {
            cells.iter().find(|(key, _)| key == column).map_or("", |(_, cell)| cell)
        };
        writer.write_record(columns.iter().map(cell))?;
    }
    writer.flush()?;
    drop(writer);
    Ok(file)
}

/// An item's fields and their cells, in the order that the API gives them.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Row(Vec<(String, String)>);

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Row {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = fields.next_entry()? {
            self.0.push((key, cell(&value)));
        }
        Ok(self)
    }
}

/// Text that a spreadsheet would take for a formula gets an apostrophe, which makes it text there too.
fn cell(value: &Value) -> String {
    let text = flatten(value);
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula && !value.is_number() { format!("'{text}") } else { text }
}

fn flatten(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::Array(items) => {
            let separator = if items.iter().any(Value::is_object) { " | " } else { " " };
            items.iter().map(flatten).collect::<Vec<_>>().join(separator)
        }
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            let field = |(key, value): (_, &Value)| match value {
                Value::Object(_) | Value::Array(_) => format!("{key}=({})", flatten(value)),
                _ => format!("{key}={}", flatten(value)),
            };
            given.map(field).collect::<Vec<_>>().join(", ")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_nested_in_a_cell_is_bracketed() {
        let list = serde_json::json!([{"at": {"host": "a", "port": 1}, "to": ["b", "c"]}, {"at": null, "to": "d"}]);
        assert_eq!(cell(&list), "at=(host=a, port=1), to=(b c) | to=d");
    }

    #[test]
    fn formulas_become_text_and_numbers_stay_numbers() {
        let json = r#"{"total": 2, "items": [
            {"name": "=1+1", "offset": -3, "list": ["a", "b"], "note": " @SUM(A1)"},
            {"name": "say \"hi\"; 東京", "offset": null, "list": [], "note": "-2"}
        ]}"#;
        let rows = page(json.as_bytes(), None).unwrap().items;
        let file = write(&columns(&rows), &rows).unwrap();
        assert_eq!(
            String::from_utf8(file).unwrap().lines().collect::<Vec<_>>(),
            [
                "\u{feff}\"name\",\"offset\",\"list\",\"note\"",
                r#""'=1+1",-3,"a b","' @SUM(A1)""#,
                r#""say ""hi""; 東京","","","'-2""#,
            ]
        );
    }
}
