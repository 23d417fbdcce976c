//! Items as the lines of a file that is safe to open in a spreadsheet.

use std::fmt;

use csv::{QuoteStyle, Terminator, Writer, WriterBuilder};
use roost_model::Problem;
use serde::Serialize;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

/// Without it, Excel takes UTF-8 for its own code page.
const BOM: &[u8] = "\u{feff}".as_bytes();

pub fn columns(rows: &[Row]) -> Vec<String> {
    let mut columns = Vec::new();
    for (column, _) in rows.iter().flat_map(|row| &row.0) {
        if !columns.contains(column) {
            columns.push(column.clone());
        }
    }
    columns
}

/// How a file begins.
pub fn header(columns: &[String]) -> Result<Vec<u8>, Problem> {
    let mut writer = writer(BOM.to_vec());
    if !columns.is_empty() {
        writer.write_record(columns).map_err(Problem::unavailable)?;
    }
    writer.into_inner().map_err(Problem::unavailable)
}

/// A field that has no column is an error, since the header has gone out by then.
pub fn lines(columns: &[String], rows: &[Row]) -> Result<Vec<u8>, Problem> {
    let (mut writer, mut line) = (writer(Vec::new()), vec![""; columns.len()]);
    for Row(cells) in rows {
        line.fill("");
        for (field, cell) in cells {
            let missing = || Problem::unavailable(format!("the file has no column for {field}"));
            line[columns.iter().position(|it| it == field).ok_or_else(missing)?] = cell.as_str();
        }
        writer.write_record(&line).map_err(Problem::unavailable)?;
    }
    writer.into_inner().map_err(Problem::unavailable)
}

/// Quotes keep a cell whole even where the list separator is a semicolon.
fn writer(start: Vec<u8>) -> Writer<Vec<u8>> {
    WriterBuilder::new()
        .quote_style(QuoteStyle::NonNumeric)
        .terminator(Terminator::CRLF)
        .from_writer(start)
}

/// An item's fields and their cells, in the order that the API gives them.
#[derive(Default)]
pub struct Row(Vec<(String, String)>);

impl Row {
    /// By way of JSON text, since a [`Value`] would put the fields in another order.
    pub fn of(item: &impl Serialize) -> Result<Self, Problem> {
        let json = serde_json::to_string(item).map_err(Problem::unavailable)?;
        serde_json::from_str(&json).map_err(Problem::unavailable)
    }
}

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
        let json = r#"[
            {"name": "=1+1", "offset": -3, "list": ["a", "b"], "note": " @SUM(A1)"},
            {"name": "say \"hi\"; 東京", "offset": null, "list": [], "note": "-2"}
        ]"#;
        let rows: Vec<Row> = serde_json::from_str(json).unwrap();
        let columns = columns(&rows);
        let file = [header(&columns).unwrap(), lines(&columns, &rows).unwrap()].concat();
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
