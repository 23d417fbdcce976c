//! Turns what was seen of a drill into its receipt.

use std::collections::BTreeMap;

use roost_model::words::{self, count, measured, number};
use roost_model::{DeliveryLedger, Drill, DrillAgent, DrillResults, DrillState, Landings};

/// Fills in all that follows from where each agent landed, and how soon.
pub fn tally(drill: &mut Drill, agents: &[DrillAgent]) {
    let mut landings = BTreeMap::<_, (usize, usize)>::new();
    for DrillAgent { predicted, actual, .. } in agents {
        landings.entry(predicted).or_default().0 += 1;
        landings.entry(actual).or_default().1 += 1;
    }
    drill.landings = landings
        .into_iter()
        .map(|(server, (predicted, actual))| Landings { server: server.clone(), predicted, actual })
        .collect();
    drill.agent_count = agents.len();
    drill.as_predicted = agents.iter().filter(|agent| agent.actual == agent.predicted).count();

    let mut times: Vec<_> = agents.iter().filter_map(|agent| agent.move_ms).collect();
    times.sort_unstable();
    drill.median_move_ms = times.get(times.len() / 2).copied();
    drill.worst_move_ms = times.last().copied();
}

/// What became of the results between two readings of the agents' ledgers. One that was waiting at
/// the first reading ran the drill's risk too, and is counted.
pub fn results(before: DeliveryLedger, after: DeliveryLedger) -> DrillResults {
    DrillResults {
        produced: after.produced.saturating_sub(before.stored + before.dropped),
        stored: after.stored.saturating_sub(before.stored),
        spooled: after.spooled,
        lost: after.dropped.saturating_sub(before.dropped),
    }
}

/// How a drill that is over went, in a word and in sentences.
pub fn verdict(drill: &Drill, results: DrillResults) -> (DrillState, String) {
    let Drill { server, agent_count, as_predicted, returned, .. } = drill;
    let mut sentences = Vec::from_iter(drill.interruption.clone());
    sentences.push(match (*agent_count, drill.worst_move_ms) {
        (0, _) => format!("{server} had no agents to move."),
        (agents, worst) => {
            let within = worst.map(|ms| format!(", within {}", measured(ms)));
            let (landed, agents) = (number(*as_predicted), count(agents, "agent"));
            format!("{landed} of {agents} landed as predicted{}.", within.unwrap_or_default())
        }
    });
    if returned < agent_count {
        sentences.push(format!("{} did not come back.", count(agent_count - returned, "agent")));
    }
    let DrillResults { produced, stored, spooled, lost } = results;
    let all = count(produced as usize, "result");
    let is_whole = stored == produced;
    let [stored, spooled, lost] = [stored, spooled, lost].map(words::tally);
    sentences.push(match produced {
        0 => "No result was produced meanwhile.".to_owned(),
        _ if is_whole => format!("{stored} of {all} stored, and none lost."),
        _ => format!("{stored} of {all} stored, {spooled} still spooled, and {lost} lost."),
    });

    let is_flawless = as_predicted == agent_count && returned == agent_count && is_whole;
    let state = match drill.interruption {
        Some(_) => DrillState::Interrupted,
        None if is_flawless => DrillState::Passed,
        None => DrillState::Failed,
    };
    (state, sentences.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_that_were_waiting_at_the_start_are_counted() {
        let ledger = |stored, spooled, dropped| DeliveryLedger {
            produced: stored + spooled + dropped,
            stored,
            spooled,
            dropped,
            ..DeliveryLedger::default()
        };
        assert_eq!(
            results(ledger(100, 5, 2), ledger(130, 1, 6)),
            DrillResults { produced: 35, stored: 30, spooled: 1, lost: 4 }
        );
    }
}
