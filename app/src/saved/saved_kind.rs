//! How the three kinds of saved thing differ: in their words, and in the part of the URL that they keep.

use roost_model::{Problem, SavedKind, SavedSpec};

use crate::url::PageState;
use crate::widgets::Arrangement;

pub const fn title(saved_kind: SavedKind) -> &'static str {
    match saved_kind {
        SavedKind::Searches => "Saved searches",
        SavedKind::Views => "Views",
        SavedKind::Layouts => "Layouts",
    }
}

pub const fn noun(saved_kind: SavedKind) -> &'static str {
    match saved_kind {
        SavedKind::Searches => "search",
        SavedKind::Views => "view",
        SavedKind::Layouts => "layout",
    }
}

/// The present page with `spec` applied, and the rest of its state kept.
pub fn href(saved_kind: SavedKind, spec: &SavedSpec, state: PageState) -> String {
    match saved_kind {
        SavedKind::Searches => state.href_with(&[("q", &spec.query)]),
        SavedKind::Views => state.href_with(&[
            (Arrangement::Columns.parameter(), &spec.columns.join(",")),
            ("sort", spec.sort.as_deref().unwrap_or_default()),
            ("descending", if spec.descending { "true" } else { "" }),
        ]),
        SavedKind::Layouts => {
            state.href_with(&[(Arrangement::Groups.parameter(), &spec.order.join(","))])
        }
    }
}

/// What `spec` holds, for a person. Two that read the same have the same effect.
pub fn contents(saved_kind: SavedKind, spec: &SavedSpec) -> String {
    match saved_kind {
        SavedKind::Searches => spec.query.clone(),
        SavedKind::Views => {
            let sort = spec.sort.as_ref().map(|sort| format!("; sorted by {sort}"));
            let way = if spec.descending { ", descending" } else { "" };
            let columns = spec.columns.join(", ").replace('_', " ");
            format!("{columns}{}{way}", sort.unwrap_or_default())
        }
        SavedKind::Layouts => spec.order.join(", "),
    }
}

pub fn worth_saving(saved_kind: SavedKind, spec: &SavedSpec) -> Result<(), Problem> {
    match saved_kind {
        SavedKind::Searches if spec.query.is_empty() => {
            Err(Problem::invalid("Type a search first."))
        }
        SavedKind::Layouts if spec.order.is_empty() => {
            Err(Problem::invalid("Create a group first."))
        }
        _ => Ok(()),
    }
}
