//! Prints figures beside their targets.

use std::fmt::Display;

#[derive(Debug, Clone, Copy)]
pub enum Goal {
    AtMost(f64),
    AtLeast(f64),
    None,
}

/// The rows of one scenario.
#[derive(Debug, Clone, Copy)]
pub struct Table {
    pub scenario: &'static str,
    pub agents: usize,
}

pub fn heading() {
    println!("| Scenario | Agents | What | Target | Measured |\n|---|---|---|---|---|");
}

impl Table {
    pub fn figure(self, what: &str, goal: Goal, value: f64, unit: &str) {
        let (target, is_met) = match goal {
            Goal::AtMost(most) => (format!("at most {most} {unit}"), value <= most),
            Goal::AtLeast(least) => (format!("at least {least} {unit}"), value >= least),
            Goal::None => (String::new(), true),
        };
        let decimals = if value < 10.0 { 2 } else { usize::from(value < 100.0) };
        let verdict = if is_met { "" } else { ", missed" };
        self.row(what, &target, format!("{value:.decimals$} {unit}{verdict}"));
    }

    pub fn row(self, what: &str, target: &str, measured: impl Display) {
        println!("| {} | {} | {what} | {target} | {measured} |", self.scenario, self.agents);
    }
}

/// The least value that this share of them do not exceed.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() as f64 * share).ceil() as usize).max(1) - 1]
}
