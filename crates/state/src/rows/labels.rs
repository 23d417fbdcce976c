//! The searches by which configuration files have labelled agents.

use roost_model::LabelsBySearch;

/// There is one. It is kept so that an export can give the searches again, and labels nobody by itself.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LabelSearchesRow {
    pub id: i64,
    pub entries: Vec<LabelsBySearch>,
    pub rev: i64,
}
