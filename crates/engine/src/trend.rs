//! Judges a check by its recent results, so that neither a mix of bad results nor a check that keeps
//! changing goes unnoticed.
//!
//! Whoever runs the check calls this, since only they see every result.

use std::collections::VecDeque;

use roost_model::CheckStatus;

const REMEMBERED: usize = 20;
/// A check begins to flap at this many changes between good and bad, among the results remembered.
const CHANGES_TO_FLAP: usize = 6;
/// It has stopped when this many results in a row are all good or all bad.
const STEADY: usize = 10;
/// A run of bad results is as severe as the worst of its last few.
const SEVERITY_SPAN: usize = 3;

/// What a check's recent results say together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Trend {
    /// How many results in a row have not been ok.
    pub failures: u32,
    /// The severity of the present run of bad results, or of the flapping.
    pub worst: CheckStatus,
    pub flapping: bool,
}

/// The recent results of one check in one place.
#[derive(Debug, Default)]
pub struct Recent {
    /// Newest first.
    statuses: VecDeque<CheckStatus>,
    failures: u32,
    flapping: bool,
}

impl Recent {
    /// Takes over a check that was flapping somewhere else, with `worst` among its results.
    pub fn flapping(worst: CheckStatus) -> Self {
        Self { statuses: [worst].into(), failures: 0, flapping: true }
    }

    pub fn record(&mut self, status: CheckStatus) -> Trend {
        let is_ok = |status: &CheckStatus| *status == CheckStatus::Ok;
        self.statuses.truncate(REMEMBERED - 1);
        self.statuses.push_front(status);
        self.failures = if is_ok(&status) { 0 } else { self.failures.saturating_add(1) };

        let pairs = self.statuses.iter().zip(self.statuses.iter().skip(1));
        let changes = pairs.filter(|(a, b)| is_ok(a) != is_ok(b)).count();
        let alike = self.statuses.iter().take_while(|it| is_ok(it) == is_ok(&status)).count();
        if alike >= STEADY {
            // What came before has been dealt with, and must not count towards the next flapping.
            self.statuses.truncate(alike);
        }
        self.flapping = alike < STEADY && (self.flapping || changes >= CHANGES_TO_FLAP);

        let span = if self.flapping { REMEMBERED } else { alike.min(SEVERITY_SPAN) };
        let worst = self.statuses.iter().take(span).copied().max().unwrap_or(status);
        Trend { failures: self.failures, worst, flapping: self.flapping }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The trend after each of these exit codes.
    fn trends(codes: &str) -> Vec<Trend> {
        use CheckStatus::*;
        let mut recent = Recent::default();
        let status = |code: u8| [Ok, Warning, Critical, Unknown][usize::from(code - b'0')];
        codes.bytes().map(|code| recent.record(status(code))).collect()
    }

    #[test]
    fn any_run_of_bad_results_counts_and_is_as_bad_as_its_worst() {
        let all = trends("223223");
        assert_eq!(all[5].failures, 6);
        assert!(all.iter().all(|trend| trend.worst == CheckStatus::Critical && !trend.flapping));
        assert_eq!(trends("2111")[3].worst, CheckStatus::Warning);
        assert_eq!(trends("201")[2].worst, CheckStatus::Warning);
    }

    #[test]
    fn a_check_that_keeps_changing_flaps_until_it_is_steady() {
        let all = trends(&format!("2020202{}20", "0".repeat(10)));
        let flapping: Vec<_> = (0..all.len()).filter(|at| all[*at].flapping).collect();
        assert_eq!(flapping, Vec::from_iter(6..16));
        assert!(all[6..16].iter().all(|trend| trend.worst == CheckStatus::Critical));
    }

    #[test]
    fn two_blips_are_not_flapping() {
        assert!(trends("0200200000").iter().all(|trend| !trend.flapping));
    }
}
