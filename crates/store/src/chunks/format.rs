//! The two parts of a chunk: a directory that says whose results it has, and a body that has them.
//!
//! The directory is a version byte and then runs: the agent, the stream, the first number, and how many results
//! each check has. The body is a byte that says whether the rest is deflated, and then the results of each run
//! in turn. Each time is the difference from that of the result before.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;
use std::str::FromStr;

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use roost_model::{AgentName, Metric, Time};
use roost_state::rows::ResultRow;

use super::bytes::{Damaged, Reader, Writer};

const VERSION: u8 = 1;
const PLAIN: u8 = 0;
const DEFLATED: u8 = 1;
/// Deflating a shorter body takes more time than the few bytes are worth.
const WORTH_DEFLATING: usize = 1024;
/// A longer body is left plain, so that a damaged one cannot inflate without limit.
const LONGEST_DEFLATED: usize = 64 << 20;

/// Results of one stream whose numbers have no gap.
#[derive(Debug)]
pub struct Run<'a> {
    pub agent: &'a str,
    pub stream: i64,
    pub first_seq: u64,
    counts: Vec<(&'a str, u64)>,
}

impl Run<'_> {
    /// How many results it has of one check, or of all.
    pub fn count(&self, check: Option<&str>) -> u64 {
        let counted = self.counts.iter().filter(|(name, _)| check.is_none_or(|it| it == *name));
        counted.fold(0_u64, |sum, (_, count)| sum.saturating_add(*count))
    }

    pub fn last_seq(&self) -> u64 {
        self.first_seq.saturating_add(self.count(None).saturating_sub(1))
    }
}

/// The directory and the plain body. They are shortest if the results are in order of agent, stream and number.
pub fn encode(results: &[&ResultRow]) -> (Vec<u8>, Vec<u8>) {
    let mut directory = Writer::beginning_with(VERSION);
    let runs = results.chunk_by(|a, b| {
        a.agent == b.agent && a.stream == b.stream && a.seq.checked_add(1) == Some(b.seq)
    });
    for run in runs {
        let mut counts = BTreeMap::<&str, u64>::new();
        for result in run {
            *counts.entry(result.check_name.as_str()).or_default() += 1;
        }
        directory.word(run[0].agent.as_str());
        directory.signed(run[0].stream);
        directory.number(run[0].seq);
        directory.number(counts.len() as u64);
        for (check, count) in counts {
            directory.word(check);
            directory.number(count);
        }
    }

    let (mut body, mut before) = (Writer::beginning_with(PLAIN), [0_i64; 2]);
    for result in results {
        for (before, time) in before.iter_mut().zip([result.at, result.stored_at]) {
            body.signed(time.millis().wrapping_sub(*before));
            *before = time.millis();
        }
        body.word(result.check_name.as_str());
        body.word(result.status.as_str());
        body.word(&result.output);
        body.number(result.metrics.len() as u64);
        for Metric { name, value, unit } in &result.metrics {
            body.word(name);
            body.float(*value);
            body.word(unit);
        }
    }
    (directory.finish(), body.finish())
}

/// Deflates a plain body, where that pays.
pub fn deflate(body: Vec<u8>) -> Vec<u8> {
    if !(WORTH_DEFLATING..=LONGEST_DEFLATED).contains(&body.len()) {
        return body;
    }
    let mut deflated = vec![DEFLATED];
    let outcome = DeflateEncoder::new(&body[1..], Compression::new(3)).read_to_end(&mut deflated);
    if outcome.is_ok() && deflated.len() < body.len() * 7 / 8 { deflated } else { body }
}

pub fn runs(directory: &[u8]) -> Result<Vec<Run<'_>>, Damaged> {
    let mut reader = Reader::new(directory.strip_prefix(&[VERSION]).ok_or(Damaged)?);
    let mut runs = Vec::new();
    while !reader.is_at_end() {
        let (agent, stream, first_seq) = (reader.word()?, reader.signed()?, reader.number()?);
        let mut counts = Vec::new();
        for _ in 0..reader.number()? {
            counts.push((reader.word()?, reader.number()?));
        }
        runs.push(Run { agent, stream, first_seq, counts });
    }
    Ok(runs)
}

/// The results of one agent, or of all, in the order that they were encoded in.
pub fn decode(
    directory: &[u8],
    body: &[u8],
    only: Option<&AgentName>,
) -> Result<Vec<ResultRow>, Damaged> {
    let body = inflate(body)?;
    let (mut reader, mut times) = (Reader::new(&body), [0_i64; 2]);
    let (mut results, mut metrics) = (Vec::new(), Vec::new());
    for run in runs(directory)? {
        let is_wanted = only.is_none_or(|agent| agent.as_str() == run.agent);
        let agent: Option<AgentName> = is_wanted.then(|| parse(run.agent)).transpose()?;
        for seq in run.first_seq..=run.last_seq() {
            for time in &mut times {
                *time = time.wrapping_add(reader.signed()?);
            }
            let (check, status, output) = (reader.word()?, reader.word()?, reader.word()?);
            metrics.clear();
            for _ in 0..reader.number()? {
                metrics.push((reader.word()?, reader.float()?, reader.word()?));
            }
            let Some(agent) = &agent else { continue };
            let [at, stored_at] = times.map(Time::from_millis);
            results.push(ResultRow {
                agent: agent.clone(),
                check_name: parse(check)?,
                stream: run.stream,
                seq,
                at,
                status: parse(status)?,
                output: output.to_owned(),
                metrics: metrics.iter().map(to_metric).collect(),
                stored_at,
            });
        }
    }
    if reader.is_at_end() { Ok(results) } else { Err(Damaged) }
}

/// Readers pass over a damaged chunk, which would otherwise hide all the others in its bucket until it expired.
pub fn pass_over<T>(damaged: Damaged) -> Vec<T> {
    tracing::warn!("{damaged}; its results are left out");
    Vec::new()
}

fn inflate(body: &[u8]) -> Result<Cow<'_, [u8]>, Damaged> {
    match body.split_first() {
        Some((&PLAIN, plain)) => Ok(Cow::Borrowed(plain)),
        Some((&DEFLATED, deflated)) => {
            let mut plain = Vec::new();
            let mut decoder = DeflateDecoder::new(deflated).take(LONGEST_DEFLATED as u64);
            decoder.read_to_end(&mut plain).map_err(|_| Damaged)?;
            Ok(Cow::Owned(plain))
        }
        _ => Err(Damaged),
    }
}

fn to_metric(&(name, value, unit): &(&str, f64, &str)) -> Metric {
    Metric { name: name.to_owned(), value, unit: unit.to_owned() }
}

fn parse<T: FromStr>(word: &str) -> Result<T, Damaged> {
    word.parse().map_err(|_| Damaged)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::{Config, RngSeed};
    use roost_model::CheckStatus;

    use super::*;

    fn text() -> impl Strategy<Value = String> {
        prop_oneof![Just("often".repeat(9)), vec(any::<char>(), 0..40).prop_map(String::from_iter)]
    }

    fn metric() -> impl Strategy<Value = Metric> {
        let value = prop_oneof![
            any::<u64>().prop_map(f64::from_bits),
            any::<i32>().prop_map(|whole| f64::from(whole) / 1e3),
            select(vec![0.0, -0.0, 0.1 + 0.2, f64::MAX, f64::MIN_POSITIVE, f64::INFINITY, 1e18]),
        ];
        (text(), value, text()).prop_map(|(name, value, unit)| Metric { name, value, unit })
    }

    fn result() -> impl Strategy<Value = ResultRow> {
        let names = (select(vec!["a", "b"]), select(vec!["web", "disk@east"]));
        let place = (select(vec![i64::MIN, 7]), select(vec![1, 2, 3, u64::MAX]));
        let found = (select(CheckStatus::ALL), text(), vec(metric(), 0..3));
        (names, place, any::<(i64, i64)>(), found).prop_map(
            |((agent, check), (stream, seq), (at, stored_at), (status, output, metrics))| {
                ResultRow {
                    agent: agent.parse().unwrap(),
                    check_name: check.parse().unwrap(),
                    stream,
                    seq,
                    at: Time::from_millis(at),
                    status,
                    output,
                    metrics,
                    stored_at: Time::from_millis(stored_at),
                }
            },
        )
    }

    /// Floats are compared by their bits, which tells the zeros apart and lets NaN equal itself.
    fn exact(mut results: Vec<ResultRow>) -> (Vec<ResultRow>, Vec<u64>) {
        let metrics = results.iter_mut().flat_map(|result| &mut result.metrics);
        let bits = metrics.map(|metric| std::mem::take(&mut metric.value).to_bits()).collect();
        (results, bits)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7080), failure_persistence: None, ..Config::default() })]

        #[test]
        fn what_is_encoded_is_decoded_and_counted(mut results in vec(result(), 0..40)) {
            let (directory, plain) = encode(&Vec::from_iter(&results));
            for body in [plain.clone(), deflate(plain.clone())] {
                let decoded = decode(&directory, &body, None).unwrap();
                prop_assert_eq!(exact(decoded), exact(results.clone()));
            }

            let counted: u64 = runs(&directory).unwrap().iter().map(|it| it.count(Some("web"))).sum();
            let of_check = results.iter().filter(|it| it.check_name.as_str() == "web");
            prop_assert_eq!(counted, of_check.count() as u64);

            let agent: AgentName = "a".parse().unwrap();
            results.retain(|it| it.agent == agent);
            prop_assert_eq!(exact(decode(&directory, &plain, Some(&agent)).unwrap()), exact(results));
        }

        #[test]
        fn damage_never_panics(results in vec(result(), 1..40), place: Index, byte: u8) {
            let (directory, plain) = encode(&Vec::from_iter(&results));
            prop_assert!(decode(&directory, &plain[..place.index(plain.len())], None).is_err());
            for part in 0..2 {
                let mut parts = [directory.clone(), deflate(plain.clone())];
                let place = place.index(parts[part].len());
                parts[part][place] = byte;
                decode(&parts[0], &parts[1], None).ok();
            }
        }
    }

    /// What is stored must open in every later release.
    #[test]
    fn the_first_format_is_read() {
        let directory = b"\x01\x00\x01a\x0e\x05\x01\x01\x03web\x01";
        let body = b"\x00\x02\x04\x00\x03web\x01\x02ok\x02\x02hi\x01\x03\x01t\xf1\x01\x04\x02ms";
        let result = ResultRow {
            agent: "a".parse().unwrap(),
            check_name: "web".parse().unwrap(),
            stream: 7,
            seq: 5,
            at: Time::from_millis(1),
            status: CheckStatus::Ok,
            output: "hi".to_owned(),
            metrics: vec![to_metric(&("t", 1.5, "ms"))],
            stored_at: Time::from_millis(2),
        };
        assert_eq!(decode(directory, body, None), Ok(vec![result]));
    }
}
