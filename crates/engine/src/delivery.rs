//! The mark by which a server stores each of an agent's results exactly once, in order.
//!
//! An agent numbers its results within a stream. Each start of the process draws a new stream id and goes on with
//! the numbers, so a data directory that was restored or cloned cannot pass new results off as repeats. A server
//! moves a stream's mark in the transaction that stores the results, under a lock on the stream's row. The agent
//! says which result is the oldest that it still holds, and only a gap below that one is a loss.
//!
//! Nothing but the mark keeps a result from being stored twice, so a stream's row is purged only after all its
//! results, whatever the retentions are.

use std::ops::Range;

/// What an agent says of one stream: it numbered `first..=last`, and still holds those from `oldest`.
#[derive(Debug, Clone, Copy)]
pub struct Holding {
    pub first: u64,
    pub oldest: u64,
    pub last: u64,
}

/// What a server does with one delivery.
#[derive(Debug, PartialEq, Eq)]
pub struct Acceptance {
    /// The numbers to store; any other in the delivery is a repeat, or comes too early.
    pub store: Range<u64>,
    /// How many the agent no longer holds and never delivered.
    pub lost: u64,
    /// Everything up to here is now stored or lost.
    pub mark: u64,
}

/// `mark` is the stream's so far, if it has one; `offered` are the numbers delivered, in their order.
pub fn accept(
    mark: Option<u64>,
    holding: Holding,
    offered: impl IntoIterator<Item = u64>,
) -> Acceptance {
    let next = mark.map_or(holding.first, |mark| mark.saturating_add(1));
    let start = next.max(holding.oldest.min(holding.last.saturating_add(1)));
    let follow = |end: u64, seq: u64| {
        if seq == end && seq <= holding.last { end.saturating_add(1) } else { end }
    };
    let end = offered.into_iter().fold(start, follow);
    Acceptance { store: start..end, lost: start - next, mark: end.saturating_sub(1) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_gap_is_a_loss_only_below_what_the_agent_holds() {
        let holding = |oldest| Holding { first: 1, oldest, last: 20 };
        assert_eq!(
            accept(Some(4), holding(1), 8..=9),
            Acceptance { store: 5..5, lost: 0, mark: 4 }
        );
        assert_eq!(
            accept(Some(4), holding(8), 8..=9),
            Acceptance { store: 8..10, lost: 3, mark: 9 }
        );
        assert_eq!(accept(None, holding(21), []), Acceptance { store: 21..21, lost: 20, mark: 20 });
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7080), failure_persistence: None, ..Config::default() })]

        #[test]
        fn repeats_reordering_and_drops_never_double_or_hide_a_result(
            deliveries in prop::collection::vec((0..3_u64, 0..40_u64, 0..8_u64), 0..40),
        ) {
            let (first, last) = (11, 60);
            let (mut mark, mut oldest, mut stored, mut lost) = (None, first, Vec::new(), 0);
            let finally = (0, 0, last);
            for (dropped, skip, length) in deliveries.into_iter().chain([finally]) {
                oldest = (oldest + dropped).min(last + 1);
                let accepted = accept(mark, Holding { first, oldest, last }, (oldest + skip..=last).take(length as usize));
                mark = Some(accepted.mark);
                lost += accepted.lost;
                stored.extend(accepted.store);
            }
            prop_assert!(stored.is_sorted_by(|a, b| a < b));
            prop_assert!((oldest..=last).all(|seq| stored.contains(&seq)));
            prop_assert_eq!(stored.len() as u64 + lost, last - first + 1);
        }
    }
}
