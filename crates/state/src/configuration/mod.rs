//! The configuration as one document, and group membership as a spreadsheet.

mod agents;
mod document;
mod import;
mod sheet;

pub use self::document::{apply_configuration, export_configuration};
pub use self::import::import;
pub use self::sheet::read_sheet;
