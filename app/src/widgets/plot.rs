//! A small plot of one metric over a check's last runs.

use leptos::prelude::*;
use roost_model::{CheckResult, Metric, Observation, Time};

use super::quantity;

/// One metric through a run of results.
#[derive(Clone, PartialEq)]
pub struct Series {
    pub name: String,
    unit: String,
    /// Oldest first. A run that did not measure it has no value.
    samples: Vec<(Time, Option<f64>)>,
}

impl Series {
    /// As many as one result can hold; a plugin may name its metrics anew on each run.
    const MOST: usize = Observation::MOST_METRICS;

    /// The metrics of `results`, which are newest first.
    pub fn all_of(results: &[CheckResult]) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for Metric { name, unit, .. } in results.iter().flat_map(|it| &it.observation.metrics) {
            if all.len() < Self::MOST && all.iter().all(|series| series.name != *name) {
                let sample = |result: &CheckResult| {
                    // A value in another unit would be shown as a wrong number in this one.
                    let mut metrics = result.observation.metrics.iter();
                    let metric = metrics.find(|it| it.name == *name && it.unit == *unit);
                    (result.at, metric.map(|it| it.value))
                };
                let samples = results.iter().rev().map(sample).collect();
                all.push(Self { name: name.clone(), unit: unit.clone(), samples });
            }
        }
        all
    }

    fn range(&self) -> (f64, f64) {
        let values = self.samples.iter().filter_map(|(_, value)| *value);
        values.fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(it), high.max(it)))
    }

    /// The line, in a box of 100 by 30. Its scale starts at zero, so that noise looks like noise.
    fn line(&self) -> String {
        let (low, high) = self.range();
        let (floor, ceiling) = (low.min(0.0), high.max(if self.unit == "%" { 100.0 } else { 0.0 }));
        // Not the first and the last: an agent's clock may step back.
        let times = || self.samples.iter().map(|(at, _)| *at);
        let (start, end) = (times().min().unwrap_or_default(), times().max().unwrap_or_default());
        let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };

        let mut line = String::new();
        let mut drawing = false;
        for (at, value) in &self.samples {
            if let Some(value) = value {
                let back = share(end.since(*at).as_secs_f64(), end.since(start).as_secs_f64());
                let x = 100.0 - 100.0 * back;
                let y = 30.0 - 30.0 * share(value - floor, ceiling - floor);
                // A stroke of no length still draws its caps, so a lone value is a dot.
                line +=
                    &if drawing { format!("L{x:.1} {y:.1}") } else { format!("M{x:.1} {y:.1}h0") };
            }
            drawing = value.is_some();
        }
        line
    }
}

pub fn plot(series: &Series) -> AnyView {
    let say = |value| quantity(value, &series.unit);
    let latest = series.samples.last().and_then(|(_, value)| *value).map_or("none".into(), say);
    let range = match series.range() {
        (low, high) if say(low) == say(high) => format!("steady at {}", say(low)),
        (low, high) => format!("{} to {}", say(low), say(high)),
    };
    let label = format!("{}: {range}", series.name);
    view! {
        <figure class="plot">
            <figcaption>
                <span class="name" title=series.name.clone()>
                    {series.name.clone()}
                </span>
                <strong>{latest}</strong>
            </figcaption>
            <svg viewBox="0 0 100 30" preserveAspectRatio="none" role="img" aria-label=label>
                <path d=series.line() />
            </svg>
            <small aria-hidden="true">{range}</small>
        </figure>
    }
    .into_any()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(unit: &str, values: &[Option<f64>]) -> String {
        let samples = (0..).map(Time::from_millis).zip(values.iter().copied()).collect();
        Series { name: String::new(), unit: unit.into(), samples }.line()
    }

    #[test]
    fn a_run_without_the_metric_breaks_the_line() {
        let values = [Some(0.0), Some(5.0), None, None, Some(10.0)];
        assert_eq!(line("ms", &values), "M0.0 30.0h0L25.0 15.0M100.0 0.0h0");
    }

    #[test]
    fn a_value_in_another_unit_is_not_plotted() {
        let result = |value: f64, unit: &str| {
            let metrics = [serde_json::json!({"name": "free", "value": value, "unit": unit})];
            let result = serde_json::json!({
                "seq": 1, "check": "disk", "at": Time::default(),
                "status": "ok", "output": "", "metrics": metrics,
            });
            serde_json::from_value(result).unwrap()
        };
        let series = Series::all_of(&[result(1.0, "GB"), result(990.0, "MB")]);
        assert_eq!(series[0].range(), (1.0, 1.0));
    }

    #[test]
    fn a_lone_value_is_a_dot_at_the_newest_end() {
        assert_eq!(line("", &[Some(0.0)]), "M100.0 30.0h0");
        assert_eq!(line("%", &[Some(50.0)]), "M100.0 15.0h0");
    }
}
