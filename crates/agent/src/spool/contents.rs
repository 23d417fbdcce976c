//! The account of what one agent's spool has held, stream by stream.

use std::time::SystemTime;

use roost_link::Stream;
use roost_model::millis;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contents {
    /// Oldest first. A stream is kept, even when empty, until a server knows all that became of it.
    pub streams: Vec<Stream>,
    /// What its results take of the file.
    pub bytes: u64,
}

impl Contents {
    /// The number of the newest result.
    pub fn last(&self) -> u64 {
        self.streams.last().map_or(0, |stream| stream.last)
    }

    pub fn begin_stream(&mut self) {
        // The time leads, so that streams still sort in order after a spool was deleted.
        let now = millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()).cast_signed();
        let moment = self.streams.last().map_or(now, |before| now.max((before.id >> 20) + 1));
        let (id, first) = (moment << 20 | rand::random_range(0..1 << 20), self.last() + 1);
        self.streams.push(Stream { id, first, last: first - 1, oldest: first });
    }

    /// Counts in results that are being written.
    pub fn extend(&mut self, count: u64) {
        if let Some(stream) = self.streams.last_mut() {
            stream.last += count;
        }
    }

    /// Counts in results that could not be written. A stream can only lose its oldest, so if the present
    /// one holds any, these begin another.
    pub fn extend_lost(&mut self, count: u64) {
        if self.streams.last().is_none_or(|stream| stream.oldest <= stream.last) {
            self.begin_stream();
        }
        if let Some(stream) = self.streams.last_mut() {
            stream.last += count;
            stream.oldest = stream.last + 1;
        }
    }

    /// Notes that the spool no longer holds anything up to `seq`.
    pub fn let_go(&mut self, seq: u64) {
        for stream in &mut self.streams {
            stream.oldest = stream.oldest.max(seq.min(stream.last) + 1);
        }
    }

    /// Forgets the earlier streams that ended at or before `settled`.
    pub fn forget_streams(&mut self, settled: u64) {
        let present = self.streams.last().map(|stream| stream.id);
        self.streams.retain(|stream| stream.last > settled || Some(stream.id) == present);
    }
}
