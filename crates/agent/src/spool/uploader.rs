//! Delivers a spool over one link. It knows nothing at first, so every new link rewinds to the marks.
//!
//! The first delivery on a link carries no backlog, but only each check's current state and a request for the
//! marks.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::sync::Arc;

use roost_link::{
    DELIVERY_BYTES, DELIVERY_PATIENCE, DELIVERY_RETRY, DELIVERY_STREAMS, Delivery, Receipt, Stream,
};
use roost_model::words::count;
use roost_model::{CheckName, CheckResult, millis};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::{Course, Spool, State};

#[derive(Debug)]
pub struct Uploader {
    spool: Arc<Spool>,
    state: watch::Receiver<State>,
    marks: HashMap<i64, u64>,
    /// The newest result of each check that the server has acknowledged as current state.
    told: BTreeMap<CheckName, u64>,
    linked_at: std::time::Instant,
    number: u64,
    in_flight: Option<InFlight>,
}

#[derive(Debug)]
struct InFlight {
    sent_at: Instant,
    retry_at: Instant,
    /// The first and so far unanswered number of these tries.
    since: u64,
    telling: Vec<(CheckName, u64)>,
}

impl Uploader {
    pub fn new(spool: Arc<Spool>) -> Self {
        let mut state = spool.state.subscribe();
        state.mark_changed();
        Self {
            spool,
            state,
            marks: HashMap::new(),
            told: BTreeMap::new(),
            linked_at: std::time::Instant::now(),
            number: 0,
            in_flight: None,
        }
    }

    /// Waits until [`Uploader::next`] may have something. Cancelling this loses nothing.
    pub async fn ready(&mut self) {
        match &self.in_flight {
            Some(InFlight { retry_at, .. }) => sleep_until(*retry_at).await,
            None => drop(self.state.changed().await),
        }
    }

    /// Whether a server has acknowledged all that the spool has.
    pub fn is_done(&self) -> bool {
        !self.state.borrow().contents.streams.iter().any(|stream| self.is_open(stream))
    }

    /// The next delivery, unless there is nothing to say or the last is still on its way.
    pub fn next(&mut self) -> Option<Delivery> {
        if self.in_flight.as_ref().is_some_and(|last| last.retry_at > Instant::now()) {
            return None;
        }
        let since = self.in_flight.take().map_or(self.number + 1, |last| last.since);
        self.state.mark_unchanged();
        let state = self.state.borrow();
        let (mut streams, latest, room) = self.survey(&state);
        let trends = self.trends_of(&latest, &state);
        drop(state);
        if latest.is_empty() && !streams.iter().any(|stream| self.is_open(stream)) {
            return None;
        }
        let (results, sent_at) = (self.backlog(&mut streams, room), Instant::now());
        let telling = latest.iter().map(|result| (result.check.clone(), result.seq)).collect();
        let is_idle = results.is_err() && latest.is_empty();
        let retry_at = sent_at + if is_idle { DELIVERY_RETRY } else { DELIVERY_PATIENCE };
        self.in_flight = Some(InFlight { sent_at, retry_at, since, telling });
        if is_idle {
            return None;
        }
        let results = results.unwrap_or_default();
        self.number += 1;
        Some(Delivery { number: self.number, streams, latest, results, ..trends })
    }

    pub fn acknowledged(&mut self, Receipt { number, marks }: Receipt) {
        self.marks.extend(marks);
        // The answer to an earlier try still frees the way, or a slow server would never be heard.
        if let Some(answered) = self.in_flight.take_if(|last| number >= last.since)
            && number == self.number
        {
            self.told.extend(answered.telling);
        }
        let state = self.state.borrow();
        let unfinished = state.contents.streams.iter().find(|stream| self.is_open(stream));
        let mark =
            |stream: &Stream| self.marks.get(&stream.id).copied().unwrap_or(stream.first - 1);
        self.spool.note_stored(unfinished.map_or(state.contents.last(), mark));
    }

    /// The server has let this delivery go. That matters only if no later one is on its way.
    pub fn unstored(&mut self, number: u64) {
        if let Some(last) = &mut self.in_flight
            && number == self.number
        {
            last.retry_at = last.sent_at + DELIVERY_RETRY;
        }
    }

    /// A delivery that says only how the checks with these `latest` results have been faring.
    fn trends_of(&self, latest: &[CheckResult], state: &State) -> Delivery {
        let mut delivery = Delivery::default();
        for CheckResult { check, observation, .. } in latest {
            let Some((id, Course { began, changed_at, trend })) = state.trends.get(check) else {
                continue;
            };
            delivery.check_ids.extend(id.map(|id| (check.clone(), id)));
            if trend.failures > 0 && *began >= self.linked_at {
                delivery.failures.insert(check.clone(), trend.failures);
            }
            delivery
                .status_ages_ms
                .extend(changed_at.map(|at| (check.clone(), millis(at.elapsed()))));
            if trend.worst != observation.status {
                delivery.worst.insert(check.clone(), trend.worst);
            }
            delivery.flapping.extend(trend.flapping.then(|| check.clone()));
        }
        delivery
    }

    fn is_open(&self, stream: &Stream) -> bool {
        self.marks.get(&stream.id).is_none_or(|mark| *mark < stream.last)
    }

    /// The streams to tell of, the current state that is news, and the bytes left for a backlog.
    fn survey(&self, state: &State) -> (Vec<Stream>, Vec<CheckResult>, usize) {
        let mut contents = state.contents.clone();
        let present = contents.streams.pop();
        let earlier = contents.streams.into_iter().filter(|stream| self.is_open(stream));
        let streams = earlier.take(DELIVERY_STREAMS - 1).chain(present).collect();

        // The check that was told of longest ago goes first, so that a quick one cannot crowd out the rest.
        let mut news: Vec<_> = state
            .latest
            .values()
            .filter(|new| self.told.get(&new.check) != Some(&new.seq))
            .collect();
        news.sort_by_key(|result| self.told.get(&result.check));
        let mut room = DELIVERY_BYTES;
        let fits = |result: &&CheckResult| {
            let size = serde_json::to_vec(result).map_or(0, |json| json.len());
            let fits = room > 0;
            room = room.saturating_sub(size);
            fits
        };
        let latest = news.into_iter().take_while(fits).cloned().collect();
        (streams, latest, room.max(DELIVERY_BYTES / 2))
    }

    /// The next results of the oldest stream that is unfinished, once its mark is known. If the very next
    /// are missing or unreadable, the stream is made to begin after them, and the server counts them as dropped.
    fn backlog(
        &self,
        streams: &mut [Stream],
        mut room: usize,
    ) -> Result<Vec<CheckResult>, redb::Error> {
        let mut results = Vec::<CheckResult>::new();
        let Some(stream) = streams.iter_mut().find(|stream| self.is_open(stream)) else {
            return Ok(results);
        };
        let next = self.marks.get(&stream.id).map(|mark| stream.oldest.max(mark + 1));
        let Some(next) = next.filter(|next| *next <= stream.last) else { return Ok(results) };
        let read = self.spool.store.read(&self.spool.agent, next..=stream.last, |result, size| {
            if room == 0 || results.last().is_some_and(|last| last.seq + 1 != result.seq) {
                return ControlFlow::Break(());
            }
            room = room.saturating_sub(size);
            results.push(result);
            ControlFlow::Continue(())
        });
        read.inspect_err(|error| tracing::debug!("cannot read the spool: {error}"))?;

        let found = results.first().map_or(stream.last + 1, |first| first.seq);
        if found > next {
            let lost = count((found - next) as usize, "result");
            tracing::warn!("dropping {lost} that the spool has lost or cannot read");
            stream.oldest = found;
        }
        Ok(results)
    }
}
