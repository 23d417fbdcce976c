//! Reads what a plugin says, by the Nagios convention: `TEXT | 'label'=value[unit];warn;crit;min;max …`.

use roost_model::{CheckStatus, Metric, Observation};

pub fn read(exit_code: Option<i32>, output: &str) -> Observation {
    let (first, rest) = output.trim_start().split_once('\n').unwrap_or((output, ""));
    let (text, data) = first.split_once('|').unwrap_or((first, ""));
    // Longer text may follow the first line, and after another bar, more performance data.
    let more_data = rest.split_once('|').map_or("", |(_, data)| data);

    let text = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or("(no output)");
    let (status, output) = match exit_code {
        Some(0) => (CheckStatus::Ok, text.to_owned()),
        Some(1) => (CheckStatus::Warning, text.to_owned()),
        Some(2) => (CheckStatus::Critical, text.to_owned()),
        Some(3) | None => (CheckStatus::Unknown, text.to_owned()),
        Some(code) => {
            (CheckStatus::Unknown, format!("exit code {code} is not one of 0 to 3: {text}"))
        }
    };
    Observation {
        status,
        output,
        metrics: [data, more_data].into_iter().flat_map(metrics).collect(),
    }
}

/// Entries that cannot be read, such as the value `U` for "undetermined", are left out.
fn metrics(data: &str) -> impl Iterator<Item = Metric> {
    let mut quoted = false;
    let entries = data.split(move |c: char| {
        quoted ^= c == '\'';
        !quoted && c.is_whitespace()
    });
    entries.filter_map(|entry| {
        let (label, values) = entry.rsplit_once('=')?;
        let label =
            label.strip_prefix('\'').and_then(|label| label.strip_suffix('\'')).unwrap_or(label);
        let reading = values.split(';').next()?;
        let (number, unit) = reading.split_at(reading.rfind(|c: char| c.is_ascii_digit())? + 1);
        let value = number.replace(',', ".").parse().ok().filter(|_| !label.is_empty())?;
        Some(Metric { name: label.replace("''", "'"), value, unit: unit.to_owned() })
    })
}

#[cfg(test)]
mod fuzz;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_data_are_read_from_every_place_that_the_convention_allows() {
        let output = "DISK OK - free: / 33% | /=2643MB;5948;5958;0;5968\r\n/ 15272 MB (77%);\n\
                      /boot 68 MB (69%); | 'it''s full'=-1.5e2%;;\nrta=0,25ms lost=U; =3 junk\n";
        let observation = read(Some(1), output);

        assert_eq!(
            (observation.status, &*observation.output),
            (CheckStatus::Warning, "DISK OK - free: / 33%")
        );
        let metrics: Vec<_> =
            observation.metrics.iter().map(|m| (&*m.name, m.value, &*m.unit)).collect();
        assert_eq!(metrics, [("/", 2643.0, "MB"), ("it's full", -150.0, "%"), ("rta", 0.25, "ms")]);
    }

    #[test]
    fn an_exit_code_outside_the_convention_is_unknown_and_named() {
        assert_eq!(
            read(Some(127), ""),
            Observation::new(
                CheckStatus::Unknown,
                "exit code 127 is not one of 0 to 3: (no output)"
            )
        );
    }
}
