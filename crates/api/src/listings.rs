//! Keeps the listing that a first page of the timeline was cut from, so that the later pages need not read the
//! whole range again. They also do not shift as new entries come.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use roost_model::{RangeQuery, TimelineEntry};
use tokio::time::sleep;

const LIFETIME: Duration = Duration::from_secs(30);
/// The oldest listings go while all together have more entries than this, or while there are too many.
const MOST_ENTRIES: usize = 100_000;
const MOST_LISTINGS: usize = 16;

/// All that a listing depends on. It is the same for every caller.
#[derive(PartialEq)]
pub struct Question {
    pub range: RangeQuery,
    pub search: Option<String>,
    pub each: bool,
}

type Listing = Arc<Vec<TimelineEntry>>;

/// The oldest comes first.
#[derive(Clone, Default)]
pub struct Listings(Arc<Mutex<VecDeque<(Question, Listing)>>>);

impl Listings {
    pub fn get(&self, question: &Question) -> Option<Listing> {
        self.0.lock().iter().find(|(it, _)| it == question).map(|(_, listing)| Arc::clone(listing))
    }

    /// It takes the place of any earlier answer to the question.
    pub fn keep(&self, question: Question, listing: &Listing) {
        let mut kept = self.0.lock();
        kept.retain(|(it, _)| *it != question);
        kept.push_back((question, Arc::clone(listing)));
        while kept.len() > MOST_LISTINGS
            || kept.len() > 1 && kept.iter().map(|(_, it)| it.len()).sum::<usize>() > MOST_ENTRIES
        {
            kept.pop_front();
        }
        let (listings, own) = (self.clone(), Arc::downgrade(listing));
        tokio::spawn(async move {
            sleep(LIFETIME).await;
            listings.0.lock().retain(|(_, it)| !Arc::downgrade(it).ptr_eq(&own));
        });
    }
}
