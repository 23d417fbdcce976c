//! A second copy of each spool's account, outside the spool, by which the loss of the spool is counted.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use roost_model::AgentName;

use super::contents::Contents;
use crate::disk::open_private;

pub const FILE: &str = "spool.tally";
/// The file is padded to whole blocks and overwritten in place, which also works on a full disk.
const BLOCK: usize = 4096;

pub type Tally = BTreeMap<AgentName, Contents>;

/// The spool itself has the same account, so a tally that is missing or damaged stops nothing.
pub fn read(dir: &Path) -> Tally {
    let bytes = std::fs::read(dir.join(FILE)).unwrap_or_default();
    let mut tally: Tally = serde_json::from_slice(&bytes).unwrap_or_default();
    tally.retain(|_, contents| contents.is_sound());
    tally
}

pub fn write(dir: &Path, tally: &Tally) -> io::Result<()> {
    let (file, mut json) = (open_private(&dir.join(FILE))?, serde_json::to_vec(tally)?);
    let length = json.len().next_multiple_of(BLOCK).max(file.metadata()?.len() as usize);
    json.resize(length, b' ');
    file.write_all_at(&json, 0)
}
