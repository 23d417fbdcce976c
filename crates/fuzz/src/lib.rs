//! Seeded mutation of valid samples, for tests.
//!
//! A run is the same each time. `FUZZ_SEED` picks another, and `FUZZ_EFFORT=100` makes it 100 times as long.
//!
//! cargo-fuzz needs a nightly compiler, and this runs within `cargo test` on a stable one.

#![expect(clippy::unwrap_used, reason = "a broken fixture fails its test")]

mod frames;
mod json;
mod text;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub use self::frames::{agent_frames, server_frames};
pub use self::json::mutated_json;
pub use self::text::mutated_text;

fn runner(cases: u32) -> TestRunner {
    let setting = |name| std::env::var(name).map_or(1, |text| text.parse::<u32>().unwrap());
    TestRunner::new(Config {
        cases: cases * setting("FUZZ_EFFORT"),
        rng_seed: RngSeed::Fixed(setting("FUZZ_SEED").into()),
        failure_persistence: None,
        ..Config::default()
    })
}

/// Runs a test on each of `cases` inputs, and fails with the smallest on which it panics.
pub fn check<S: Strategy>(cases: u32, inputs: S, test: impl Fn(S::Value)) {
    let outcome = runner(cases).run(&inputs, |input| {
        test(input);
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}

/// The inputs alone, for a test that feeds them all to one process.
pub fn draw<S: Strategy>(cases: u32, inputs: S) -> Vec<S::Value> {
    let mut runner = runner(cases);
    (0..runner.config().cases).map(|_| inputs.new_tree(&mut runner).unwrap().current()).collect()
}
