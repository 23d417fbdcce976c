//! How Rust values are kept in columns, which are all BIGINT, TEXT or BYTEA.

use std::sync::Arc;

use roost_model::{
    ActorKind, AgentName, CheckName, CheckStatus, ClockStep, DeliveryState, Endpoint, EventKind,
    Evidence, FailoverCause, FieldChange, GroupName, HostFacts, Labels, Mode, MoveCause, PeerName,
    RuleName, SecretName, ServerName, SubjectKind, TermCause, Time, Weight,
};
use sqlx::any::AnyRow;
use sqlx::{Column as _, Row, ValueRef};
use uuid::Uuid;

use crate::{Error, Result};

/// A parameter of a statement. PostgreSQL wants even a null to have a type.
#[derive(Debug, Clone, serde::Serialize)]
#[serde(untagged)]
pub enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

impl Value {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Integer(_) => "BIGINT",
            Self::Text(_) => "TEXT",
            Self::Bytes(_) => "BYTEA",
        }
    }
}

/// A type that fits one column.
pub trait Column: Sized {
    const NULL: Value;

    fn write(&self) -> Result<Value>;
    fn read(row: &AnyRow, index: usize) -> Result<Self>;

    /// Reads the text of a column that has been decrypted.
    fn from_text(_text: &str) -> Result<Self, String> {
        Err("only text can be encrypted".to_owned())
    }
}

/// The null of a field's type.
pub fn null_of<R, T: Column>(_field: fn(&R) -> &T) -> Value {
    T::NULL
}

pub fn unreadable(row: &AnyRow, index: usize, cause: impl ToString) -> Error {
    Error::Unreadable { column: row.column(index).name().to_owned(), cause: cause.to_string() }
}

impl<T: Column> Column for Option<T> {
    const NULL: Value = T::NULL;

    fn write(&self) -> Result<Value> {
        self.as_ref().map_or(Ok(T::NULL), T::write)
    }

    fn read(row: &AnyRow, index: usize) -> Result<Self> {
        if row.try_get_raw(index)?.is_null() { Ok(None) } else { T::read(row, index).map(Some) }
    }

    fn from_text(text: &str) -> Result<Self, String> {
        T::from_text(text).map(Some)
    }
}

impl Column for Vec<u8> {
    const NULL: Value = Value::Bytes(None);

    fn write(&self) -> Result<Value> {
        Ok(Value::Bytes(Some(self.clone())))
    }

    fn read(row: &AnyRow, index: usize) -> Result<Self> {
        Ok(row.try_get(index)?)
    }
}

macro_rules! integer_column {
    ($($type:ty: $write:expr, $read:expr;)+) => {$(
        impl Column for $type {
            const NULL: Value = Value::Integer(None);

            fn write(&self) -> Result<Value> {
                Ok(Value::Integer(Some($write(*self))))
            }

            fn read(row: &AnyRow, index: usize) -> Result<Self> {
                let number: i64 = row.try_get(index)?;
                $read(number).ok_or_else(|| unreadable(row, index, format!("{number} is out of range")))
            }
        }
    )+};
}

integer_column! {
    i64: |n| n, Some;
    i32: i64::from, |n| i32::try_from(n).ok();
    u32: i64::from, |n| u32::try_from(n).ok();
    u64: |n| i64::try_from(n).unwrap_or(i64::MAX), |n| u64::try_from(n).ok();
    usize: |n| i64::try_from(n).unwrap_or(i64::MAX), |n| usize::try_from(n).ok();
    bool: i64::from, |n| Some(n != 0);
    Time: Time::millis, |n| Some(Time::from_millis(n));
    Weight: |weight: Weight| weight.get().into(), |n| Weight::try_from(n as f64).ok();
    crate::Incarnation: |id: crate::Incarnation| id.0, |n| Some(crate::Incarnation(n));
}

macro_rules! text_column {
    ($write:expr, $read:expr => $($type:ty),+ $(,)?) => {$(
        impl $crate::column::Column for $type {
            const NULL: $crate::column::Value = $crate::column::Value::Text(None);

            fn write(&self) -> $crate::Result<$crate::column::Value> {
                Ok($crate::column::Value::Text(Some($write(self)?)))
            }

            fn read(row: &sqlx::any::AnyRow, index: usize) -> $crate::Result<Self> {
                let text: &str = sqlx::Row::try_get(row, index)?;
                Self::from_text(text).map_err(|cause| $crate::column::unreadable(row, index, cause))
            }

            fn from_text(text: &str) -> $crate::Result<Self, String> {
                $read(text).map_err(|cause| cause.to_string())
            }
        }
    )+};
}

/// Keeps each of these types as JSON text.
macro_rules! json_column {
    ($($type:ty),+ $(,)?) => {
        $crate::column::text_column!(serde_json::to_string, serde_json::from_str => $($type),+);
    };
}

pub(crate) use {json_column, text_column};

fn display(value: &impl ToString) -> Result<String> {
    Ok(value.to_string())
}

text_column! {
    display, str::parse::<Self> =>
    String, Uuid, ServerName, CheckName, CheckStatus, AgentName, GroupName, Endpoint,
    RuleName, PeerName, SecretName, DeliveryState, Mode, SubjectKind, MoveCause, TermCause, FailoverCause,
    ActorKind,
}

// In a rolling upgrade a newer server may record a kind that this one has never heard of.
text_column!(display, |word: &str| Ok::<_, Error>(word.parse().unwrap_or(EventKind::Other)) => EventKind);

json_column!(
    Arc<Labels>,
    HostFacts,
    Evidence,
    Arc<[ServerName]>,
    Vec<Uuid>,
    Vec<Time>,
    Vec<ClockStep>,
    Vec<FieldChange>
);
