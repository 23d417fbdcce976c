//! Turns deliveries into the rows of one commit.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use roost_engine::delivery::{Holding, accept};
use roost_link::{Receipt, Stream};
use roost_model::words::count;
use roost_model::{AgentName, CheckResult, Observation, Time};
use roost_state::rows::{LatestRow, ResultRow, StreamRow};

use crate::inbox::Received;

pub struct Batch {
    now: Time,
    on_record: HashMap<(AgentName, i64), StreamRow>,
    pub streams: Vec<StreamRow>,
    pub results: Vec<ResultRow>,
    pub latest: Vec<LatestRow>,
    /// How many results the agents have produced since their last deliveries on the same links.
    pub arrived: u64,
}

/// The streams that the batches tell of, as they would be if they were new.
pub fn streams_of(batches: &[Received], now: Time) -> Vec<StreamRow> {
    let blank = |agent: &AgentName, stream: &Stream| StreamRow {
        agent: agent.clone(),
        id: stream.id,
        first_seq: stream.first,
        last_seq: stream.last,
        mark: stream.first - 1,
        dropped: 0,
        dropped_at: None,
        heard_at: now,
    };
    batches.iter().flat_map(|it| it.delivery.streams.iter().map(|s| blank(&it.agent, s))).collect()
}

impl Batch {
    pub fn new(on_record: Vec<StreamRow>, now: Time) -> Self {
        let on_record = on_record.into_iter().map(|row| ((row.agent.clone(), row.id), row));
        let (streams, results, latest) = Default::default();
        Self { now, on_record: on_record.collect(), streams, results, latest, arrived: 0 }
    }

    pub fn unpack(&mut self, Received { agent, delivery, .. }: &Received) -> Receipt {
        let mut marks = Vec::new();
        for &Stream { id, first, oldest, last } in &delivery.streams {
            let Some(mut row) = self.on_record.remove(&(agent.clone(), id)) else { continue };
            let offered = delivery.results.iter().map(|result| result.seq);
            let accepted = accept(Some(row.mark), Holding { first, oldest, last }, offered);

            let mut due = accepted.store.peekable();
            for result in
                delivery.results.iter().filter(|result| due.next_if_eq(&result.seq).is_some())
            {
                self.results.push(result_row(agent, id, result, self.now));
            }
            if accepted.lost > 0 {
                tracing::warn!(
                    "{agent} dropped {} before it could deliver them",
                    count(accepted.lost as usize, "result")
                );
                (row.dropped, row.dropped_at) = (row.dropped + accepted.lost, Some(self.now));
            }
            if delivery.number > 1 {
                self.arrived += last.saturating_sub(row.last_seq);
            }
            marks.push((id, accepted.mark));
            self.streams.push(StreamRow {
                mark: accepted.mark,
                last_seq: row.last_seq.max(last),
                heard_at: self.now,
                ..row
            });
        }

        let present = delivery.streams.last().map_or(0, |stream| stream.id);
        let newest: BTreeMap<_, _> =
            delivery.latest.iter().map(|result| (&result.check, result)).collect();
        for (check, result) in newest {
            let age_ms = delivery.status_ages_ms.get(check).copied().unwrap_or_default();
            self.latest.push(LatestRow {
                since: self.now - Duration::from_millis(age_ms),
                failures: delivery.failures.get(check).copied().unwrap_or_default(),
                worst: delivery.worst.get(check).copied(),
                flapping: delivery.flapping.contains(check),
                ..LatestRow::new(result_row(agent, present, result, self.now))
            });
        }
        Receipt { number: delivery.number, marks }
    }
}

pub fn result_row(agent: &AgentName, stream: i64, result: &CheckResult, now: Time) -> ResultRow {
    let CheckResult { seq, check, at, observation } = result.clone();
    let Observation { status, output, metrics } = observation.bounded();
    ResultRow {
        agent: agent.clone(),
        check_name: check,
        stream,
        seq,
        at,
        status,
        output,
        metrics,
        stored_at: now,
    }
}
