//! Collects the figures of a scenario's runs, and prints their medians beside their targets.

use std::fmt::Display;

use parking_lot::Mutex;

use crate::figures::{self, Figure};

/// What has been measured since the last [`print_medians`].
static ROWS: Mutex<Vec<Row>> = Mutex::new(Vec::new());

#[derive(Debug, Clone, Copy)]
pub enum Goal {
    AtMost(f64),
    AtLeast(f64),
    None,
}

/// The rows of one scenario.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Table {
    pub scenario: &'static str,
    pub agents: usize,
}

#[derive(Debug)]
struct Row {
    table: Table,
    what: String,
    measured: Measured,
}

/// With an entry for each run.
#[derive(Debug)]
enum Measured {
    Numbers { values: Vec<f64>, goal: Goal, unit: &'static str },
    Words { texts: Vec<String>, target: String },
}

pub fn heading() {
    println!("| Scenario | Agents | What | Target | Median (range) |\n|---|---|---|---|---|");
}

pub fn print_medians() {
    ROWS.lock().drain(..).for_each(|row| println!("{row}"));
}

impl Table {
    pub fn figure(self, what: &str, goal: Goal, value: f64, unit: &'static str) {
        figures::append(&Figure {
            scenario: self.scenario.to_owned(),
            agents: self.agents,
            what: what.to_owned(),
            value,
            unit: unit.to_owned(),
        });
        self.note(what, Measured::Numbers { values: vec![value], goal, unit });
    }

    pub fn row(self, what: &str, target: &str, measured: impl Display) {
        let (texts, target) = (vec![measured.to_string()], target.to_owned());
        self.note(what, Measured::Words { texts, target });
    }

    fn note(self, what: &str, measured: Measured) {
        let new = Row { table: self, what: what.to_owned(), measured };
        // At once, so that a run that fails later loses nothing.
        eprintln!("  {new}");
        let mut rows = ROWS.lock();
        match rows.iter_mut().find(|row| row.table == self && row.what == what) {
            Some(row) => row.measured.extend(new.measured),
            None => rows.push(new),
        }
    }
}

impl Measured {
    fn extend(&mut self, later: Self) {
        match (self, later) {
            (Self::Numbers { values, .. }, Self::Numbers { values: more, .. }) => {
                values.extend(more)
            }
            (Self::Words { texts, .. }, Self::Words { texts: more, .. }) => {
                texts.extend(more);
                texts.dedup();
            }
            _ => unreachable!("a row is of one kind in every run"),
        }
    }
}

impl Display for Row {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { table: Table { scenario, agents }, what, measured } = self;
        let (target, measured) = match measured {
            Measured::Numbers { values, goal, unit } => judge(values, *goal, unit),
            Measured::Words { texts, target } => (target.clone(), texts.join("; ")),
        };
        write!(f, "| {scenario} | {agents} | {what} | {target} | {measured} |")
    }
}

/// The target, and what was measured.
fn judge(values: &[f64], goal: Goal, unit: &str) -> (String, String) {
    let [least, median, most] = [0.0, 0.5, 1.0].map(|share| quantile(values, share));
    let (target, is_met) = match goal {
        // What must never happen is missed by one run, whatever the median.
        Goal::AtMost(0.0) => ("none".to_owned(), most == 0.0),
        Goal::AtMost(limit) => (format!("at most {limit} {unit}"), median <= limit),
        Goal::AtLeast(limit) => (format!("at least {limit} {unit}"), median >= limit),
        Goal::None => (String::new(), true),
    };
    let decimals = if median < 10.0 { 2 } else { usize::from(median < 100.0) };
    let range = match values.len() {
        1 => String::new(),
        _ => format!(" ({least:.decimals$} to {most:.decimals$})"),
    };
    let verdict = if is_met { "" } else { ", missed" };
    (target, format!("{median:.decimals$} {unit}{range}{verdict}"))
}

/// The least value that this share of them do not exceed.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() as f64 * share).ceil() as usize).max(1) - 1]
}
