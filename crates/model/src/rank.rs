//! How values compare when a list is sorted, the same way on the server and in the console.

use std::cmp::Ordering;

use crate::Time;

/// A value as far as its place in a sorted list goes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Number(i128),
    /// In lower case.
    Text(String),
    Absent,
}

/// A value that a list can be sorted by. A word such as a status ranks in the order of its enum.
pub trait Ranked {
    fn rank(&self) -> Rank;
}

impl Ranked for str {
    fn rank(&self) -> Rank {
        Rank::Text(self.to_lowercase())
    }
}

impl Ranked for String {
    fn rank(&self) -> Rank {
        self.as_str().rank()
    }
}

impl Ranked for Time {
    fn rank(&self) -> Rank {
        self.millis().rank()
    }
}

impl<T: Ranked> Ranked for Option<T> {
    fn rank(&self) -> Rank {
        self.as_ref().map_or(Rank::Absent, T::rank)
    }
}

macro_rules! ranked_as_numbers {
    ($($number:ty)+) => {$(
        impl Ranked for $number {
            fn rank(&self) -> Rank {
                Rank::Number(*self as i128)
            }
        }
    )+};
}

ranked_as_numbers!(bool u16 u32 u64 usize i64);

/// The indices of `ranks` in sorted order. Ties keep their order, and what is absent comes last either way.
pub fn sorted_indices(ranks: &[Rank], descending: bool) -> Vec<usize> {
    let compare = |a: &Rank, b: &Rank| -> Ordering {
        if descending && *a != Rank::Absent && *b != Rank::Absent { b.cmp(a) } else { a.cmp(b) }
    };
    let mut indices: Vec<_> = (0..ranks.len()).collect();
    indices.sort_by(|a, b| compare(&ranks[*a], &ranks[*b]));
    indices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_keep_their_order_and_the_absent_come_last_both_ways() {
        let ranks = [Some(10_u32), None, Some(9), Some(10)].map(|it| it.rank());
        assert_eq!(sorted_indices(&ranks, false), [2, 0, 3, 1]);
        assert_eq!(sorted_indices(&ranks, true), [0, 3, 2, 1]);
    }

    #[test]
    fn letter_case_does_not_count() {
        assert_eq!(sorted_indices(&["b", "C", "a"].map(str::rank), false), [2, 0, 1]);
    }
}
