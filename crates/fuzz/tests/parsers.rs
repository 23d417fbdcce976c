//! Fuzzes the parsers that are public: searches and frames. The private ones have a `fuzz` module each.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::fmt::Debug;

use roost_fuzz::{agent_frames, check, mutated_json, mutated_text, server_frames};
use roost_link::{AgentFrame, Frame, ServerFrame};
use roost_model::search::{AgentField, Search};
use serde_json::Value;

#[test]
fn fuzzed_searches_are_refused_or_mean_the_same_when_written_out() {
    let samples =
        [r#"Group:east,west -rack="row 4, left" web "a:b""#, "-state:down env=* is:pinned"];
    check(5_000, mutated_text(samples.map(str::to_owned).into()), |text| {
        match text.parse::<Search<AgentField>>() {
            Ok(search) => {
                let written = search.to_string();
                // Quotes can take what was just short enough past the limit.
                if written.len() <= 1_000 {
                    assert_eq!(written.parse().as_ref(), Ok(&search), "{written:?}");
                }
                for term in &search.terms {
                    assert_eq!(term.holds_for([term.values[0].as_str()]), !term.negated);
                }
            }
            Err(problem) => assert!(problem.status < 500 && problem.detail.len() < 1_000),
        }
    });
}

fn frames_are_refused_or_survive_a_relay<F: Frame + PartialEq + Debug>(samples: Vec<Value>) {
    let relay = |text: String| {
        if let Ok(frame) = F::decode(&text) {
            // Times are cut to milliseconds and floats may round, but only the first time.
            let once = F::decode(&frame.encode().unwrap()).unwrap();
            assert_eq!(F::decode(&once.encode().unwrap()).unwrap(), once);
        }
    };
    let texts: Vec<_> = samples.iter().map(Value::to_string).collect();
    texts.iter().for_each(|text| drop(F::decode(text).unwrap()));
    check(1_500, mutated_text(texts), relay);
    check(1_500, mutated_json(samples), |frame| relay(frame.to_string()));
}

#[test]
fn fuzzed_frames_of_an_agent_are_refused_or_survive_a_relay() {
    frames_are_refused_or_survive_a_relay::<AgentFrame>(agent_frames());
}

#[test]
fn fuzzed_frames_of_a_server_are_refused_or_survive_a_relay() {
    frames_are_refused_or_survive_a_relay::<ServerFrame>(server_frames());
}
