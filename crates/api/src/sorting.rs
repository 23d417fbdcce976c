//! The parameters `sort` and `descending` of a paged list.

use std::marker::PhantomData;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use roost_model::{
    Limit, Order, Page, Paging, Problem, Sortable, SortedInMemory, UnknownWord, sorted_indices,
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::{ObjectBuilder, Required, Type};

use crate::ApiError;
use crate::export::Export;
use crate::extract::Query;

/// Which page of a list of `T` is wanted, and in which order.
pub struct Sorted<T> {
    /// With its order, for a list that the database sorts.
    pub paging: Paging,
    is_export: bool,
    items: PhantomData<fn() -> T>,
}

impl<T: SortedInMemory> Sorted<T> {
    /// The wanted page of `all`.
    pub fn cut(&self, all: Vec<T>) -> Page<T> {
        if self.paging.order.is_none() {
            return self.in_memory().cut(all);
        }
        let Page { items, total } = self.places(&all);
        let mut all: Vec<_> = all.into_iter().map(Some).collect();
        Page { items: items.into_iter().filter_map(|at| all[at].take()).collect(), total }
    }

    /// The places in `all` of that page's items.
    pub fn places(&self, all: &[T]) -> Page<usize> {
        let Some(Order { key, descending }) = self.paging.order else {
            return self.in_memory().cut(0..all.len());
        };
        let ranks: Vec<_> = all.iter().map(|item| item.rank_by(key)).collect();
        self.in_memory().cut(sorted_indices(&ranks, descending))
    }

    /// What to ask of a reader that cuts its own page: in another order than its own, that is everything.
    pub fn to_read(&self) -> Paging {
        if self.paging.order.is_some() { Paging::EVERYTHING } else { self.paging }
    }

    /// Each page of such a list costs as much as the whole, so an export takes it at once.
    fn in_memory(&self) -> Paging {
        if self.is_export { Paging { limit: Limit::FILE, ..self.paging } } else { self.paging }
    }

    /// The wanted page, from what such a reader gave.
    pub fn finish(&self, read: Page<T>) -> Page<T> {
        if self.paging.order.is_some() { self.cut(read.items) } else { read }
    }
}

#[derive(Deserialize)]
struct Given {
    sort: Option<String>,
    #[serde(default)]
    descending: bool,
}

impl<S: Sync, T: Sortable> FromRequestParts<S> for Sorted<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let Query(mut paging) = Query::<Paging>::from_request_parts(parts, state).await?;
        let Query(given) = Query::<Given>::from_request_parts(parts, state).await?;
        paging.order = order(given, T::KEYS)?;
        let is_export = parts.extensions.get::<Export>().is_some();
        if is_export {
            paging.limit = Limit::EXPORTED;
        }
        Ok(Self { paging, is_export, items: PhantomData })
    }
}

fn order(
    Given { sort, descending }: Given,
    keys: &'static [&'static str],
) -> Result<Option<Order>, Problem> {
    let Some(given) = sort else {
        let alone = || Problem::invalid("`descending` needs `sort` beside it.");
        return if descending { Err(alone()) } else { Ok(None) };
    };
    match keys.iter().find(|key| key.eq_ignore_ascii_case(&given)) {
        Some(key) => Ok(Some(Order { key, descending })),
        None => {
            let unknown = UnknownWord { given, expected: keys };
            Err(Problem::invalid(format!("The list cannot be sorted that way: {unknown}.")))
        }
    }
}

impl<T: Sortable> IntoParams for Sorted<T> {
    fn into_params(place: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let parameter = |name: &str, description: &str, schema: ObjectBuilder| {
            let named = ParameterBuilder::new().name(name).description(Some(description));
            let optional = named.parameter_in(ParameterIn::Query).required(Required::False);
            optional.schema(Some(schema)).build()
        };
        let of = |kind: Type| ObjectBuilder::new().schema_type(kind);
        let keys = of(Type::String).enum_values(Some(T::KEYS.iter().copied()));
        let mut parameters = vec![
            parameter("sort", "The field to sort by, in place of the usual order.", keys),
            parameter("descending", "Sort from the greatest value down.", of(Type::Boolean)),
        ];
        parameters.extend(Paging::into_params(place));
        parameters
    }
}
