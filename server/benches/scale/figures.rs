//! The CSV file that keeps each run's figures, for the plot.

use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

static FILE: OnceLock<File> = OnceLock::new();

#[derive(Debug, Serialize, Deserialize)]
pub struct Figure {
    pub scenario: String,
    pub agents: usize,
    pub what: String,
    pub value: f64,
    pub unit: String,
}

pub fn keep_in(path: &Path) {
    FILE.set(File::options().create(true).append(true).open(path).unwrap()).unwrap();
}

/// Does nothing before [`keep_in`].
pub fn append(figure: &Figure) {
    let Some(file) = FILE.get() else { return };
    let is_first = file.metadata().unwrap().len() == 0;
    let mut writer = csv::WriterBuilder::new().has_headers(is_first).from_writer(file);
    writer.serialize(figure).unwrap();
    writer.flush().unwrap();
}

pub fn read(path: &Path) -> Vec<Figure> {
    csv::Reader::from_path(path).unwrap().into_deserialize().map(Result::unwrap).collect()
}
