//! Measured numbers, with no more digits than a reader can use.

pub use roost_model::words::tally;

/// "0.000056", "12.5", "1,250": about three figures, and every one before the point. Only zero is "0".
pub fn decimal(value: f64) -> String {
    let size = value.abs();
    let places = match size {
        0.0 => return "0".to_owned(),
        1e-9..100.0 => (2.0 - size.log10().floor()) as usize,
        100.0..1e15 => 0,
        _ => return format!("{value:.2e}"),
    };
    let digits = match places {
        0 => tally(size.round() as u64),
        _ => format!("{size:.places$}").trim_end_matches('0').trim_end_matches('.').to_owned(),
    };
    if value < 0.0 { format!("−{digits}") } else { digits }
}

/// "512 B", "1.5 MiB".
pub fn bytes(mut size: f64) -> String {
    let mut unit = "B";
    for larger in ["KiB", "MiB", "GiB", "TiB"] {
        if size.abs() >= 1_024.0 {
            (size, unit) = (size / 1_024.0, larger);
        }
    }
    format!("{} {unit}", decimal(size))
}

/// A length of time that somebody chose, so never rounded: "90 s", and not "1 min".
pub fn period(ms: u64) -> String {
    let units = [(3_600_000, "h"), (60_000, "min"), (1_000, "s")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| ms.is_multiple_of(*size)).unwrap_or((1, "ms"));
    format!("{} {unit}", tally(ms / size))
}

/// A metric's value in its unit.
pub fn quantity(value: f64, unit: &str) -> String {
    match unit {
        "B" => bytes(value),
        "" | "%" => format!("{}{unit}", decimal(value)),
        _ => format!("{} {unit}", decimal(value)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_keep_about_three_figures() {
        assert_eq!(
            [0.0, -0.0001, 0.25, 10.0, -12.54, 99.99, 5e9, 1e300].map(decimal),
            ["0", "−0.0001", "0.25", "10", "−12.5", "100", "5,000,000,000", "1.00e300"]
        );
    }

    #[test]
    fn a_small_value_is_never_shown_as_zero() {
        let said = [0.000_056, 0.001_234, 2.5e-12].map(|seconds| quantity(seconds, "s"));
        assert_eq!(said, ["0.000056 s", "0.00123 s", "2.50e-12 s"]);
    }

    #[test]
    fn a_period_is_exact() {
        assert_eq!([1_500, 90_000, 120_000].map(period), ["1,500 ms", "90 s", "2 min"]);
    }

    #[test]
    fn a_unit_is_written_its_own_way() {
        let said = [(1_572_864.0, "B"), (7.0, "%"), (7.0, "ms")].map(|(n, unit)| quantity(n, unit));
        assert_eq!(said, ["1.5 MiB", "7%", "7 ms"]);
    }
}
