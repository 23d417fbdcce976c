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
    /// The first result that was made here since a process in this directory last held the identity. If
    /// the directory is a copy, the results before that are the original's to deliver.
    pub own_from: Option<u64>,
}

impl Contents {
    /// The number of the newest result.
    pub fn last(&self) -> u64 {
        self.streams.last().map_or(0, |stream| stream.last)
    }

    /// Whether a server would take these streams. Damage can leave numbers that read well and are not.
    pub fn is_sound(&self) -> bool {
        let is_sound = |stream: &Stream| {
            (1..=stream.oldest).contains(&stream.first)
                && stream.last < 1 << 60
                && stream.oldest <= stream.last + 1
        };
        self.streams.iter().all(is_sound) && self.streams.is_sorted_by(|a, b| a.id < b.id)
    }

    /// Takes out the results that were made in this directory, and leaves those that it was copied with.
    pub fn split_off_own(&mut self) -> Option<Self> {
        let from = self.own_from.take()?;
        let own = self.streams.iter().filter(|stream| stream.last >= from).map(|stream| Stream {
            first: stream.first.max(from),
            oldest: stream.oldest.max(from),
            ..*stream
        });
        let own = Self { streams: own.collect(), bytes: 0, own_from: Some(from) };
        self.streams.retain(|stream| stream.first < from);
        for stream in &mut self.streams {
            stream.last = stream.last.min(from - 1);
            stream.oldest = stream.oldest.min(from);
        }
        Some(own)
    }

    /// Whether the spool should have the result with this number.
    pub fn holds(&self, seq: u64) -> bool {
        self.streams.iter().any(|stream| (stream.oldest..=stream.last).contains(&seq))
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
    pub fn remove_through(&mut self, seq: u64) {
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
