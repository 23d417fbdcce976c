//! The flags that several commands share, and the parsers of their values.

pub mod federation;
pub mod settings;
pub mod sign_in;
pub mod times;
pub mod values;
