//! Draws the medians of time and memory against the size of the fleet, as docs/images/scale.svg.

use std::collections::BTreeMap;
use std::path::Path;

use crate::figures::{self, Figure};
use crate::table::quantile;
use crate::{failover, load};

const IMAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/images/scale.svg");
/// Each title, and the figure that is drawn under it.
const PANELS: [(&str, &str); 3] = [
    ("Time to enrol, in seconds", load::ENROLLED),
    ("Time for 99% to fail over, in seconds", failover::MOST_HAVE_MOVED),
    ("Memory of all servers, in MiB", load::MEMORY),
];
const PANEL: f64 = 300.0;
/// The edges of the axes within a panel.
const LEFT: f64 = 48.0;
const RIGHT: f64 = 270.0;
const TOP: f64 = 36.0;
const BOTTOM: f64 = 206.0;
/// The image has no background, so every colour is a middle tone that shows on white and on black.
const INK: &str = "#737d8c";

struct Line {
    name: &'static str,
    scenarios: &'static [&'static str],
    colour: &'static str,
    dashes: &'static str,
}

const LINES: [Line; 2] = [
    Line { name: "Without TLS", scenarios: &["fleet", "large"], colour: "#3b82f6", dashes: "none" },
    Line { name: "With TLS", scenarios: &["tls"], colour: "#d97706", dashes: "5 3" },
];

pub fn draw(file: &Path) {
    let (figures, width) = (figures::read(file), PANEL * PANELS.len() as f64);
    let mut svg = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="280" viewBox="0 0 {width} 280" font-family="system-ui, sans-serif" font-size="12" fill="{INK}">"#
        ),
        "<title>Time and memory by the number of agents</title>".to_owned(),
    ];
    for (place, (title, what)) in PANELS.into_iter().enumerate() {
        svg.push(format!(r#"<g transform="translate({})">"#, PANEL * place as f64));
        svg.extend(panel(title, what, &figures));
        svg.push("</g>".to_owned());
    }
    for (place, line) in LINES.iter().enumerate() {
        let x = LEFT + 130.0 * place as f64;
        svg.push(line.through(&[(x, 266.0), (x + 26.0, 266.0)]));
        svg.push(text(x + 34.0, 270.0, "start", line.name));
    }
    svg.push("</svg>\n".to_owned());
    std::fs::write(IMAGE, svg.join("\n")).unwrap();
}

fn panel(title: &str, what: &str, figures: &[Figure]) -> Vec<String> {
    let medians = LINES.each_ref().map(|line| line.medians(what, figures));
    let points = || medians.iter().flatten();
    assert!(points().next().is_some(), "the file has no figure of {what:?}; run `fleet` first");
    let across = ticks(points().map(|point| point.0).fold(0.0, f64::max));
    let up = ticks(points().map(|point| point.1).fold(0.0, f64::max));
    let x = |agents: f64| LEFT + (RIGHT - LEFT) * agents / across[across.len() - 1];
    let y = |value: f64| BOTTOM - (BOTTOM - TOP) * value / up[up.len() - 1];

    let mut svg = vec![format!(r#"<text x="{LEFT}" y="18" font-weight="600">{title}</text>"#)];
    for &value in &up {
        let level = y(value);
        svg.push(format!(
            r#"<path d="M{LEFT} {level:.1}H{RIGHT}" stroke="{INK}" stroke-opacity="0.3"/>"#
        ));
        // The narrower type prints 0.6 where the wider prints 0.6000000000000001.
        svg.push(text(LEFT - 6.0, level + 4.0, "end", value as f32));
    }
    svg.extend(across.iter().map(|&agents| text(x(agents), BOTTOM + 18.0, "middle", agents / 1e3)));
    svg.push(text(LEFT.midpoint(RIGHT), BOTTOM + 36.0, "middle", "Thousands of agents"));
    for (line, medians) in LINES.iter().zip(&medians) {
        let points = Vec::from_iter(medians.iter().map(|&(agents, value)| (x(agents), y(value))));
        svg.push(line.through(&points));
        svg.extend(points.iter().map(|(x, y)| {
            format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="3" fill="{}"/>"#, line.colour)
        }));
    }
    svg
}

impl Line {
    /// Each size of fleet, smallest first, with the median of its runs.
    fn medians(&self, what: &str, figures: &[Figure]) -> Vec<(f64, f64)> {
        let mut runs = BTreeMap::<usize, Vec<f64>>::new();
        for figure in figures {
            if figure.what == what && self.scenarios.contains(&figure.scenario.as_str()) {
                runs.entry(figure.agents).or_default().push(figure.value);
            }
        }
        runs.into_iter().map(|(agents, values)| (agents as f64, quantile(&values, 0.5))).collect()
    }

    fn through(&self, points: &[(f64, f64)]) -> String {
        let Self { colour, dashes, .. } = self;
        let points = Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" ");
        format!(
            r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"/>"#
        )
    }
}

/// At most six round numbers, from zero to `most` or just beyond.
fn ticks(most: f64) -> Vec<f64> {
    let power = 10_f64.powf((most / 5.0).log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
    let step = steps.into_iter().find(|step| 5.0 * step >= most).unwrap_or(10.0 * power);
    (0..=(most / step).ceil() as u32).map(|number| f64::from(number) * step).collect()
}

fn text(x: f64, y: f64, anchor: &str, words: impl std::fmt::Display) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}
