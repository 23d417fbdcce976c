//! Times enrolment, and one drag with its preview, in fleets of three sizes on seven servers.

#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/decisions/builder.rs"]
mod builder;
#[allow(dead_code)]
#[path = "../tests/decisions/steps.rs"]
mod steps;

use std::hint::black_box;
use std::time::{Duration, Instant};

use roost_state::rehearsal::preview;

use self::builder::Cloud;
use self::steps::Step;

const SERVERS: [&str; 7] = ["a", "b", "c", "d", "e", "f", "g"];
const BATCH: usize = 500;
const DRAGS: usize = 101;

fn main() {
    println!("Times are in ms. Those of a drag are the median and the worst of {DRAGS}.");
    println!(
        "{:>8}{:>12}{:>12}{:>20}{:>20}",
        "agents", "enrol all", "last batch", "drag", "preview"
    );
    for agents in [1_000, 10_000, 100_000] {
        let names = Vec::from_iter((0..agents).map(|number| format!("web-{number}")));
        let mut cloud = Cloud::with(&SERVERS, 0);
        cloud.take(&Step::CreateGroup("east")).unwrap();
        for server in &SERVERS[..3] {
            cloud.take(&Step::DragServer(server, "east")).unwrap();
        }

        let enrol =
            |batch: &[String]| timed(|| cloud.take(&Step::Enrol(batch.to_vec())).unwrap()).1;
        let batches = Vec::from_iter(names.chunks(BATCH).map(enrol));
        for name in &names {
            let primary = &cloud.state.agents[name.as_str()].failover_list[0];
            let primary = SERVERS.into_iter().find(|it| primary.as_str() == *it).unwrap();
            cloud.take(&Step::Connect(name.clone(), primary)).unwrap();
        }

        let drag = |name: &String| {
            let (commit, took) = timed(|| cloud.take(&Step::Drag(name.clone(), "east")).unwrap());
            (took, timed(|| preview(&commit)).1)
        };
        let (drags, previews) = names.iter().step_by(agents / DRAGS).take(DRAGS).map(drag).unzip();
        let (all, last) = (ms(batches.iter().sum()), ms(batches[batches.len() - 1]));
        println!("{agents:>8}{all:>12}{last:>12}{:>20}{:>20}", spread(drags), spread(previews));
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (black_box(work()), start.elapsed())
}

fn spread(mut times: Vec<Duration>) -> String {
    times.sort_unstable();
    format!("{}, {}", ms(times[times.len() / 2]), ms(times[times.len() - 1]))
}

fn ms(time: Duration) -> String {
    format!("{:.2}", time.as_secs_f64() * 1e3)
}
