//! Lists, a page at a time.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Order;

/// One page of a list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// How many items there are on all pages.
    pub total: usize,
}

impl<T> Page<T> {
    pub fn map<U>(self, f: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(f).collect(), total: self.total }
    }
}

/// Which page of a list is wanted.
#[derive(Debug, Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Paging {
    /// How many items, up to 1,000.
    #[param(value_type = Option<u32>, default = 100, maximum = 1000)]
    pub limit: Limit,
    /// How many items to skip.
    #[param(value_type = Option<u32>)]
    pub offset: u32,
    /// Only a list that the database sorts heeds it.
    #[serde(skip)]
    pub order: Option<Order>,
}

impl Paging {
    /// The first page, as long as a page can be.
    pub const LONGEST: Self = Self { limit: Limit(Limit::MAX), offset: 0, order: None };
    /// A whole list as one page, which no request can ask for.
    pub const EVERYTHING: Self = Self { limit: Limit(u32::MAX), ..Self::LONGEST };

    pub fn cut<T>(self, all: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> Page<T> {
        let all = all.into_iter();
        let total = all.len();
        Page { items: all.skip(self.offset as usize).take(self.limit.0 as usize).collect(), total }
    }
}

/// The length of a page.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "u32")]
pub struct Limit(u32);

impl Limit {
    pub const MAX: u32 = 1_000;
    /// What an export reads from the database at a time. No request can ask for this or the next.
    pub const EXPORTED: Self = Self(10_000);
    /// The most that an export holds of a list that does not stream by itself.
    pub const FILE: Self = Self(100_000);

    pub const fn get(self) -> u32 {
        self.0
    }
}

impl Default for Limit {
    fn default() -> Self {
        Self(100)
    }
}

impl TryFrom<u32> for Limit {
    type Error = String;

    fn try_from(limit: u32) -> Result<Self, String> {
        if limit <= Self::MAX {
            Ok(Self(limit))
        } else {
            Err(format!("a page holds at most {} items; use offset for the rest", Self::MAX))
        }
    }
}
