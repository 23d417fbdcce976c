//! How the three shelves differ: in their words, and in the part of the URL that they keep.

use roost_model::{Problem, SavedSpec, Shelf};

use crate::url::PageState;
use crate::widgets::Arrangement;

pub const fn title(shelf: Shelf) -> &'static str {
    match shelf {
        Shelf::Searches => "Saved searches",
        Shelf::Views => "Views",
        Shelf::Layouts => "Layouts",
    }
}

pub const fn noun(shelf: Shelf) -> &'static str {
    match shelf {
        Shelf::Searches => "search",
        Shelf::Views => "view",
        Shelf::Layouts => "layout",
    }
}

/// The present page with `spec` applied, and the rest of its state kept.
pub fn href(shelf: Shelf, spec: &SavedSpec, state: PageState) -> String {
    match shelf {
        Shelf::Searches => state.href_with(&[("q", &spec.query)]),
        Shelf::Views => state.href_with(&[
            (Arrangement::Columns.parameter(), &spec.columns.join(",")),
            ("sort", spec.sort.as_deref().unwrap_or_default()),
            ("descending", if spec.descending { "true" } else { "" }),
        ]),
        Shelf::Layouts => {
            state.href_with(&[(Arrangement::Groups.parameter(), &spec.order.join(","))])
        }
    }
}

/// What `spec` holds, for a person. Two that read the same have the same effect.
pub fn contents(shelf: Shelf, spec: &SavedSpec) -> String {
    match shelf {
        Shelf::Searches => spec.query.clone(),
        Shelf::Views => {
            let sort = spec.sort.as_ref().map(|sort| format!("; sorted by {sort}"));
            let way = if spec.descending { ", descending" } else { "" };
            let columns = spec.columns.join(", ").replace('_', " ");
            format!("{columns}{}{way}", sort.unwrap_or_default())
        }
        Shelf::Layouts => spec.order.join(", "),
    }
}

pub fn worth_saving(shelf: Shelf, spec: &SavedSpec) -> Result<(), Problem> {
    match shelf {
        Shelf::Searches if spec.query.is_empty() => Err(Problem::invalid("Type a search first.")),
        Shelf::Layouts if spec.order.is_empty() => Err(Problem::invalid("Create a group first.")),
        _ => Ok(()),
    }
}
