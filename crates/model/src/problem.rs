//! What the API answers when it refuses or fails.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An RFC 9457 problem document.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    /// The kind of problem, such as `urn:roost:problem:not-found`.
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    /// The thing, the cause and the way out, for a person to read.
    pub detail: String,
    /// What is wrong with each field, where a body is refused field by field.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<FieldError>,
}

/// The fault of one field.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FieldError {
    pub field: String,
    /// It reads on from the field's name: "must be from 100 to 86400000".
    pub detail: String,
}

impl Problem {
    const NEEDS_FORCE: &str = "needs-force";
    const STALE: &str = "stale-preview";

    pub fn new(status: u16, kind: &str, title: &str, detail: impl Display) -> Self {
        let kind = format!("urn:roost:problem:{kind}");
        Self {
            kind,
            title: title.to_owned(),
            status,
            detail: detail.to_string(),
            errors: Vec::new(),
        }
    }

    pub fn invalid(detail: impl Display) -> Self {
        Self::new(400, "invalid", "The request is not valid", detail)
    }

    pub fn of_fields(errors: Vec<FieldError>) -> Self {
        let faults: Vec<_> =
            errors.iter().map(|error| format!("{} {}", error.field, error.detail)).collect();
        Self { errors, ..Self::invalid(faults.join("; ") + ".") }
    }

    pub fn of_field(field: &str, detail: impl Display) -> Self {
        Self::of_fields(vec![FieldError { field: field.to_owned(), detail: detail.to_string() }])
    }

    /// The same refusal, laid at the door of one field.
    pub fn in_field(self, field: &str) -> Self {
        Self::of_field(field, format_args!("is not valid: {}", self.detail.trim_end_matches('.')))
    }

    pub fn name_taken(what: &str, name: impl Display) -> Self {
        Self::conflict(format_args!("The name is taken: there is already a {what} {name}."))
    }

    pub fn unauthenticated(detail: impl Display) -> Self {
        Self::new(401, "unauthenticated", "Not signed in", detail)
    }

    pub fn forbidden(detail: impl Display) -> Self {
        Self::new(403, "forbidden", "Not allowed", detail)
    }

    pub fn not_found(detail: impl Display) -> Self {
        Self::new(404, "not-found", "Not found", detail)
    }

    /// "There is no server named east-9."
    pub fn no_such(what: &str, name: impl Display) -> Self {
        Self::not_found(format_args!("There is no {what} named {name}."))
    }

    pub fn conflict(detail: impl Display) -> Self {
        Self::new(409, "conflict", "Not possible now", detail)
    }

    /// A refusal that `force` overrides.
    pub fn needs_force(detail: impl Display) -> Self {
        Self::new(409, Self::NEEDS_FORCE, "Refused unless forced", detail)
    }

    pub fn stale_preview() -> Self {
        let detail = "The cloud has changed since this was previewed, so nothing was done. Look at a \
                      new preview, and try again.";
        Self::new(409, Self::STALE, "The preview is stale", detail)
    }

    pub fn unavailable(detail: impl Display) -> Self {
        Self::new(503, "unavailable", "Not available now", detail)
    }

    pub fn is_stale(&self) -> bool {
        self.kind.ends_with(Self::STALE)
    }

    pub fn can_be_forced(&self) -> bool {
        self.kind.ends_with(Self::NEEDS_FORCE)
    }
}
