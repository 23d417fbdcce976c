//! What the spool's file holds: each agent's results by number, and its [`Contents`].

use std::ops::{ControlFlow, RangeInclusive};

use redb::{
    Database, Error, ReadableDatabase, ReadableTable, TableDefinition, TableError, WriteTransaction,
};
use roost_model::{AgentName, CheckResult};

use super::contents::Contents;
use super::entry;
use super::tally::Tally;

const CONTENTS: TableDefinition<&str, &[u8]> = TableDefinition::new("contents");

pub fn results_table(name: &str) -> TableDefinition<'_, u64, &'static [u8]> {
    TableDefinition::new(name)
}

pub fn table_name(agent: &AgentName) -> String {
    format!("results of {agent}")
}

/// What an entry takes of the file. Pages are about half full, and the file grows by doubling.
fn footprint(json: &[u8]) -> u64 {
    4 * (json.len() as u64 + 16)
}

fn decode_contents(json: &[u8]) -> Option<Contents> {
    serde_json::from_slice(json).ok().filter(Contents::is_sound)
}

/// Every agent's contents.
pub fn contents(database: &Database) -> Result<Tally, Error> {
    let table = match database.begin_read()?.open_table(CONTENTS) {
        Err(TableError::TableDoesNotExist(_)) => return Ok(Tally::new()),
        table => table?,
    };
    let mut all = Tally::new();
    for row in table.iter()? {
        let (agent, json) = row?;
        let read = agent.value().parse().ok().zip(decode_contents(json.value()));
        let (agent, contents) =
            read.ok_or_else(|| Error::Corrupted("unreadable contents".into()))?;
        all.insert(agent, contents);
    }
    Ok(all)
}

/// Shows `visit` each of these results with its size, until it breaks. One that is unfit to send is left out.
pub fn read(
    database: &Database,
    agent: &AgentName,
    numbers: RangeInclusive<u64>,
    mut visit: impl FnMut(CheckResult, usize) -> ControlFlow<()>,
) -> Result<(), Error> {
    let table = match database.begin_read()?.open_table(results_table(&table_name(agent))) {
        Err(TableError::TableDoesNotExist(_)) => return Ok(()),
        table => table?,
    };
    for row in table.range(numbers)? {
        let (seq, json) = row?;
        let (seq, json) = (seq.value(), json.value());
        if let Some(result) = entry::decode(json)
            && result.seq == seq
            && visit(result, json.len()).is_break()
        {
            break;
        }
    }
    Ok(())
}

/// One agent's part of the file, within a transaction.
pub struct Partition<'a> {
    transaction: &'a WriteTransaction,
    agent: &'a AgentName,
    results: redb::Table<'a, u64, &'static [u8]>,
    /// Taken from the file and not from the caller, whose account may be of a file that was set aside.
    bytes: u64,
}

impl<'a> Partition<'a> {
    pub fn open(transaction: &'a WriteTransaction, agent: &'a AgentName) -> Result<Self, Error> {
        let contents = transaction.open_table(CONTENTS)?;
        let stored = contents.get(agent.as_str())?.and_then(|json| decode_contents(json.value()));
        let results = transaction.open_table(results_table(&table_name(agent)))?;
        Ok(Self { transaction, agent, results, bytes: stored.map_or(0, |stored| stored.bytes) })
    }

    /// A result that cannot be encoded leaves a gap, which is counted as dropped when its turn comes.
    pub fn put(&mut self, result: &CheckResult) -> Result<(), Error> {
        entry::encode(result).map_or(Ok(()), |json| self.put_json(result.seq, &json))
    }

    fn put_json(&mut self, seq: u64, json: &[u8]) -> Result<(), Error> {
        if self.results.insert(seq, json)?.is_none() {
            self.bytes += footprint(json);
        }
        Ok(())
    }

    /// Removes the results up to `release`, and then the oldest until the rest are within `cap`. Returns the
    /// number of the last that it removed.
    pub fn trim(&mut self, release: u64, cap: u64) -> Result<Option<u64>, Error> {
        let mut removed = None;
        loop {
            let oldest =
                self.results.first()?.map(|(seq, json)| (seq.value(), footprint(json.value())));
            let Some((seq, size)) = oldest.filter(|(seq, _)| *seq <= release || self.bytes > cap)
            else {
                return Ok(removed);
            };
            self.results.remove(seq)?;
            (self.bytes, removed) = (self.bytes.saturating_sub(size), Some(seq));
        }
    }

    /// Moves the results from `first` on to another agent.
    pub fn hand_over(&mut self, first: u64, heir: &mut Partition) -> Result<(), Error> {
        loop {
            let newest =
                self.results.last()?.map(|(seq, json)| (seq.value(), json.value().to_vec()));
            let Some((seq, json)) = newest.filter(|(seq, _)| *seq >= first) else { return Ok(()) };
            heir.put_json(seq, &json)?;
            self.results.remove(seq)?;
            self.bytes = self.bytes.saturating_sub(footprint(&json));
        }
    }

    /// Stores the account that goes with the results, and returns it with their size.
    pub fn close(self, contents: Contents) -> Result<Contents, Error> {
        let contents = Contents { bytes: self.bytes, ..contents };
        let json = serde_json::to_vec(&contents).map_err(std::io::Error::from)?;
        self.transaction.open_table(CONTENTS)?.insert(self.agent.as_str(), json.as_slice())?;
        Ok(contents)
    }
}
