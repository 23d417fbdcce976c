//! Runs the real decisions in a simulated cloud under faults. A seed decides a whole run.
//!
//! `SIMULATOR_SEED=7` replays one run and prints its story; `SIMULATOR_SEEDS=100000` tries more.

#![allow(clippy::unwrap_used)]

mod agent;
mod bugs;
mod chance;
mod database;
mod faults;
mod network;
mod server;
mod sites;
#[path = "../decisions/steps.rs"]
#[expect(dead_code, reason = "the simulator has faults of its own")]
mod steps;
mod world;

use std::iter::repeat_with;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use self::bugs::Bug;
use self::world::{Breach, Tally, World};

fn seeds() -> Range<u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    match number("SIMULATOR_SEED") {
        Some(seed) => seed..seed + 1,
        None => number("SIMULATOR_FROM").unwrap_or(0)..number("SIMULATOR_SEEDS").unwrap_or(300),
    }
}

/// Each core takes the next seed that is left, and the first breach stops them all.
#[test]
fn every_promise_holds_under_faults_and_all_converges() {
    let Range { start, end } = seeds();
    assert!(start < end, "there is no seed from {start} to {end}: SEEDS is where the range ends");
    let next = AtomicU64::new(start);
    let run_seeds = || {
        for seed in repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|it| *it < end)
        {
            let mut world = World::new(seed, None);
            let outcome = catch_unwind(AssertUnwindSafe(|| world.run()));
            let holds = matches!(outcome, Ok(Ok(())));
            if !holds || end - start == 1 {
                next.store(end, Ordering::Relaxed);
                println!("{}", world.shared.story.join("\n"));
            }
            assert!(holds, "{outcome:?}; replay it with SIMULATOR_SEED={seed}");
            if (seed + 1).is_multiple_of(50_000) {
                println!("seed {seed} holds");
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(run_seeds);
        }
    });
}

#[test]
fn a_seed_replays_its_run() {
    let story = |seed| {
        let mut world = World::new(seed, None);
        world.run().unwrap();
        (world.shared.story, world.shared.tally)
    };
    assert_eq!(story(1), story(1));
    assert_ne!(story(1), story(2));
}

#[test]
fn an_enrolment_among_unequal_weights_can_leave_one_agent_to_move() {
    let mut world = World::new(136_379, None);
    world.run().unwrap();
    assert_eq!(world.last_moves, 1);
}

/// A simulator whose faults never bite would pass whatever the engine did.
#[test]
fn the_faults_reach_every_defence() {
    let tallies: Vec<Tally> = (0..50)
        .map(|seed| {
            let mut world = World::new(seed, None);
            world.run().unwrap();
            world.shared.tally
        })
        .collect();
    let occurs = |count: fn(&Tally) -> u32| tallies.iter().any(|tally| count(tally) > 0);
    assert!(occurs(|tally| tally.processes_gone));
    assert!(occurs(|tally| tally.leases_expired));
    assert!(occurs(|tally| tally.writes_fenced));
    assert!(occurs(|tally| tally.repeats_dropped));
    assert!(occurs(|tally| tally.rewinds));
    assert!(occurs(|tally| tally.clock_steps));
    assert!(occurs(|tally| tally.orders));
    assert!(occurs(|tally| tally.own_records));
    assert!(occurs(|tally| tally.operations));
}

/// The first breach that a planted bug leads to.
fn caught(bug: Bug) -> Breach {
    let breach = (0..200).find_map(|seed| World::new(seed, Some(bug)).run().err());
    breach.unwrap_or_else(|| panic!("200 seeds did not catch {bug:?}"))
}

#[test]
fn it_catches_a_master_that_writes_without_the_fence() {
    assert!(matches!(caught(Bug::NoFence), Breach::TwoMasters { .. }));
}

#[test]
fn it_catches_a_judge_that_counts_a_stall_against_others() {
    assert!(matches!(caught(Bug::StallsCount), Breach::InnocentCondemned { .. }));
}

#[test]
fn it_catches_a_verdict_that_is_not_checked_under_the_lock() {
    assert!(matches!(caught(Bug::VerdictUnchecked), Breach::InnocentCondemned { .. }));
}

#[test]
fn it_catches_a_receipt_before_the_commit() {
    assert!(matches!(caught(Bug::EarlyReceipt), Breach::AcknowledgedUnstored { .. }));
}

#[test]
fn it_catches_a_mark_that_is_off_by_one() {
    assert!(matches!(caught(Bug::MarkOffByOne), Breach::StoredOutOfTurn { .. }));
}

#[test]
fn it_catches_a_merge_that_keeps_one_side() {
    assert!(matches!(caught(Bug::OneSidedMerge), Breach::EditLost { .. }));
}
