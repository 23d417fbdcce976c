//! Finds the results that are still whole in a spool that redb cannot open.

use std::fs::File;
use std::io::{self, Read};

use roost_link::LARGEST_RESULT;
use roost_model::CheckResult;
use serde::de::IgnoredAny;

use super::entry::{self, OPENING};

const CHUNK: u64 = 1024 * 1024;

/// Shows `found` each result in the file. Freed pages hold copies, so one can be shown several times.
pub fn scan<E: From<io::Error>>(
    file: &File,
    mut found: impl FnMut(CheckResult) -> Result<(), E>,
) -> Result<(), E> {
    let mut window = Vec::new();
    while file.take(CHUNK).read_to_end(&mut window)? > 0 {
        for start in (0..window.len()).filter(|start| window[*start..].starts_with(OPENING)) {
            entry_at(&window[start..]).map_or(Ok(()), &mut found)?;
        }
        // A result may reach into the next chunk.
        window.drain(..window.len().saturating_sub(LARGEST_RESULT));
    }
    Ok(())
}

fn entry_at(bytes: &[u8]) -> Option<CheckResult> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    bytes.get(..values.byte_offset()).filter(|it| entry::is_intact(it)).and_then(entry::decode)
}
