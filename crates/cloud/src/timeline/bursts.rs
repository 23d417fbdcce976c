//! Joins the moves, alerts or notifications that had one cause and came close together.

use std::collections::HashMap;
use std::time::Duration;

use roost_model::{MoveCause, Time};
use roost_store::timeline::Tally;

/// A burst is over after this long without more.
const PAUSE: Duration = Duration::from_secs(10);
/// An operator can pace a drain or a rebalance down to one agent a minute.
const PACED_PAUSE: Duration = Duration::from_secs(90);

/// `tallies` is newest first, and so is the answer. `starts` are the times at which a drain or a rebalance may have
/// begun, so that two in a row are not told as one.
pub fn join(tallies: Vec<Tally>, starts: &[Time]) -> Vec<Tally> {
    let (mut bursts, mut latest) = (Vec::<Tally>::new(), HashMap::<_, usize>::new());
    for tally in tallies.into_iter().rev() {
        let is_paced = matches!(tally.cause.parse(), Ok(MoveCause::Drain | MoveCause::Reassigned));
        let goes_on = |burst: &&mut Tally| {
            let (pause, between) = (tally.at.since(burst.until), burst.until..tally.at);
            match is_paced {
                true => pause <= PACED_PAUSE && !starts.iter().any(|at| between.contains(at)),
                false => pause <= PAUSE,
            }
        };
        let key = (tally.cause.clone(), tally.scope.clone(), tally.generation);
        let burst = latest.get(&key).and_then(|place| bursts.get_mut(*place));
        match burst.filter(goes_on) {
            Some(burst) => add(burst, tally),
            None => {
                latest.insert(key, bursts.len());
                bursts.push(tally);
            }
        }
    }
    bursts.reverse();
    bursts
}

fn add(
    burst: &mut Tally,
    Tally { until, count, worst, detail, targets: [least, greatest], .. }: Tally,
) {
    burst.until = burst.until.max(until);
    burst.count += count;
    burst.detail = burst.detail.take().or(detail);
    burst.worst = burst.worst.max(worst);
    let [own_least, own_greatest] = std::mem::take(&mut burst.targets);
    burst.targets = [own_least.min(least), own_greatest.max(greatest)];
}
