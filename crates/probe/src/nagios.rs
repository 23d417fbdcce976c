//! Reads what a plugin says, by the Nagios convention: `TEXT | 'label'=value[unit];warn;crit;min;max …`.

mod data;

use roost_model::{CheckStatus, Metric, Observation};

use self::data::{Entry, entries};

/// Whether the output is all that the plugin meant to say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Whole,
    Cut,
}

pub fn read(exit_code: Option<i32>, output: &str, ending: Ending) -> Observation {
    let output = output.trim_start_matches(is_blank);
    let first = output.lines().next().unwrap_or_default();
    let text = split_off_data(first).map_or(first, |(text, _)| text);
    let text = text.trim_end_matches(|c| is_blank(c) || c == '|');
    let text = if text.is_empty() { "(no output)" } else { text };
    let (status, said) = match exit_code {
        Some(0) => (CheckStatus::Ok, text.to_owned()),
        Some(1) => (CheckStatus::Warning, text.to_owned()),
        Some(2) => (CheckStatus::Critical, text.to_owned()),
        Some(3) | None => (CheckStatus::Unknown, text.to_owned()),
        Some(code) => {
            (CheckStatus::Unknown, format!("exit code {code} is not one of 0 to 3: {text}"))
        }
    };
    let complete = match ending {
        Ending::Whole => output,
        // The last word may be the start of a longer number.
        Ending::Cut => output.trim_end_matches(|c: char| !c.is_whitespace()),
    };
    let metrics = metrics(complete).take(Observation::MOST_METRICS).collect();
    Observation { status, output: said, metrics }
}

/// Icinga reads data after the bar of any line. Nagios also reads whole lines of it, once a line other
/// than the first has had a bar.
fn metrics(output: &str) -> impl Iterator<Item = Metric> {
    let mut may_continue = false;
    let data = output.lines().enumerate().filter_map(move |(index, line)| {
        let is_data = may_continue && entries(line).all(|entry| !entry.is_prose());
        may_continue |= index > 0 && line.contains('|');
        split_off_data(line).map(|(_, data)| data).or(is_data.then_some(line))
    });
    data.flat_map(entries).filter_map(Entry::metric)
}

/// A bar with no `=` after it is part of the text.
fn split_off_data(line: &str) -> Option<(&str, &str)> {
    line.split_once('|').filter(|(_, data)| data.contains('='))
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c.is_control()
}

#[cfg(test)]
mod fuzz;

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(output: &str, ending: Ending) -> String {
        let metrics = read(Some(0), output, ending).metrics;
        let each = metrics.iter().map(|it| format!("[{}|{}|{}]", it.name, it.value, it.unit));
        each.collect()
    }

    #[test]
    fn text_and_data_are_read_from_every_place_that_the_convention_allows() {
        let output = "DISK OK - free: / 33% | /=2643MB;5948;5958;0;5968\r\n/ 15272 MB, a=1\n\
                      /boot 68 MB (69%); | 'it''s full'=-1.5e2%;;\nrta=0,25ms lost=U;\n\
                      gave up with retries=3\n/var 5 MB | /var=5MB\n";
        let observation = read(Some(1), output, Ending::Whole);
        assert_eq!(
            (observation.status, &*observation.output),
            (CheckStatus::Warning, "DISK OK - free: / 33%")
        );
        assert_eq!(
            numbers(output, Ending::Whole),
            "[/|2643|MB][it's full|-150|%][rta|0.25|ms][/var|5|MB]"
        );
    }

    #[test]
    fn data_is_read_in_every_form_that_plugins_write() {
        for (data, read) in [
            ("up=4,down=1", "[up|4|][down|1|]"),
            ("up=4, down=1;2;3,5xx=0;b=2,'c d'=3", "[up|4|][down|1|][5xx|0|][b|2|][c d|3|]"),
            ("v=5m3 flow=2m3/h t=21.5°C r=7/s", "[v|5|m3][flow|2|m3/h][t|21.5|°C][r|7|/s]"),
            ("time=0.000056s;;;0.000000", "[time|0.000056|s]"),
            ("a=+1. b=-.5 c=1E3EB d=5EB", "[a|1|][b|-0.5|][c|1000|EB][d|5|EB]"),
            (
                "free space=5% o'clock=3 'a=b'=4 c=d=5",
                "[free space|5|%][o'clock|3|][a=b|4|][c=d|5|]",
            ),
            ("a=1\tb=2\0", "[a|1|][b|2|]"),
            ("two | bars=2", "[bars|2|]"),
        ] {
            assert_eq!(numbers(&format!("OK | {data}"), Ending::Whole), read, "{data}");
        }
    }

    #[test]
    fn what_is_not_surely_a_number_is_left_out_and_spoils_no_other() {
        for value in [
            "U",
            "",
            "NaN",
            "-nan",
            "inf",
            "-Infinity",
            "1e999",
            "1.2.3",
            "10:30",
            "1h30m",
            "1m2s",
            "5/10",
            "0xff",
            "1,234",
            "1,234,567",
            "1,234.5",
            "1\u{0}2",
            "1\u{fffd}2",
            "2026-12-29",
        ] {
            let output = format!("OK | a=1 odd={value} =3 b=2");
            assert_eq!(numbers(&output, Ending::Whole), "[a|1|][b|2|]", "{value}");
        }
    }

    #[test]
    fn a_value_that_may_have_been_cut_is_left_out() {
        assert_eq!(numbers("OK | a=1 b=12", Ending::Cut), "[a|1|]");
        assert_eq!(numbers("OK | a=1 b=12\n", Ending::Cut), "[a|1|][b|12|]");
    }

    #[test]
    fn a_bar_without_data_is_text() {
        let text = |output| read(Some(0), output, Ending::Whole).output;
        assert_eq!(["OK: a|b", "OK |\n", "\0\n"].map(text), ["OK: a|b", "OK", "(no output)"]);
    }

    #[test]
    fn an_exit_code_outside_the_convention_is_unknown_and_named() {
        assert_eq!(
            read(Some(127), "", Ending::Whole),
            Observation::new(
                CheckStatus::Unknown,
                "exit code 127 is not one of 0 to 3: (no output)"
            )
        );
    }
}
