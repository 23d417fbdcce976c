//! The console's only way to the cloud: the public API, by paths below its root.

mod age;
mod first_paint;
mod proposal;
mod query;
mod refresh;
mod request;
mod socket;

use roost_model::Problem;
use serde::de::DeserializeOwned;

pub use age::{Age, Ages};
pub use first_paint::FirstPaint;
pub use proposal::Proposal;
pub use query::{Query, State, asked, first, polled, query, query_on};
pub use refresh::Refresh;
pub use request::{delete, get, patch, post, put};
pub use socket::{SILENCE, listen};

/// The body of a response that succeeded, still as text.
pub type Answer = Result<String, Problem>;

/// Makes sense of a response, even one from a proxy that knows nothing of problem documents.
pub fn answer(status: u16, body: String) -> Answer {
    if (200..300).contains(&status) {
        return Ok(body);
    }
    Err(serde_json::from_str(&body).unwrap_or_else(|_| {
        Problem::unavailable(format!("The server answered with status {status}. Try again."))
    }))
}

fn decode<T: DeserializeOwned>(answer: Answer) -> Result<T, Problem> {
    let body = answer?;
    serde_json::from_str(if body.is_empty() { "null" } else { &body }).map_err(|error| {
        Problem::invalid(format!(
            "The console cannot read the server's answer ({error}). If the server has been \
             upgraded, reload this page."
        ))
    })
}
