//! The answers that a page was first rendered from, carried to the browser inside the document.
//!
//! They are keyed by path, so the browser sees exactly what the server saw, at once, and any
//! component may read anywhere: there are no suspense boundaries, and no order of reads to keep in
//! step.

use std::collections::{BTreeMap, BTreeSet};

use leptos::prelude::*;

use super::Answer;

/// Context: the answers at hand, and what rendering has asked for beyond them.
#[derive(Clone, Default)]
pub struct FirstPaint(ArcStoredValue<Contents>);

#[derive(Default)]
struct Contents {
    answers: BTreeMap<String, Answer>,
    wanted: BTreeSet<String>,
    not_found: bool,
}

impl FirstPaint {
    /// The id of the element that carries the answers.
    #[cfg(any(feature = "ssr", feature = "browser"))]
    pub const ELEMENT: &str = "first-paint";

    pub(super) fn answer(path: &str) -> Option<Answer> {
        let mut contents = use_context::<Self>()?.0.write_value();
        let answer = contents.answers.get(path).cloned();
        if answer.is_none() && cfg!(feature = "ssr") {
            contents.wanted.insert(path.to_owned());
        }
        answer
    }

    /// Has the server answer this page with 404.
    pub fn mark_not_found() {
        if let Some(Self(contents)) = use_context() {
            contents.write_value().not_found = true;
        }
    }
}

#[cfg(feature = "ssr")]
impl FirstPaint {
    pub fn take_wanted(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.0.write_value().wanted)
    }

    pub fn extend(&self, answers: impl IntoIterator<Item = (String, Answer)>) {
        self.0.write_value().answers.extend(answers);
    }

    pub fn is_not_found(&self) -> bool {
        self.0.read_value().not_found
    }

    /// The answers as JSON that no text inside them can break out of a `<script>` with.
    pub fn to_script(&self) -> String {
        let json = serde_json::to_string(&self.0.read_value().answers).unwrap_or_default();
        json.replace('<', "\\u003c")
    }
}

#[cfg(feature = "browser")]
impl FirstPaint {
    pub fn from_document() -> Self {
        let json = document().get_element_by_id(Self::ELEMENT).and_then(|it| it.text_content());
        let answers = json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        Self(ArcStoredValue::new(Contents { answers, ..Contents::default() }))
    }

    /// Once the browser has rendered the page, the answers are only old, and a page visited later must not see them.
    pub fn forget(&self) {
        self.0.write_value().answers.clear();
    }
}
