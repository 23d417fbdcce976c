//! The flags that several commands share, and the parsers of their values.

pub mod federation;
pub mod settings;
pub mod times;
pub mod values;
