//! What the overview says of checks.

use std::time::Duration;

use roost_engine::health::CheckNote;
use roost_model::CheckStatus::{self, Critical, Unknown, Warning};
use roost_state::reports::check_notes;

use crate::builder::Cloud;
use crate::steps::{Step, latest};

fn notes(cloud: &Cloud, statuses: &[(&str, CheckStatus)], age: Duration) -> Vec<CheckNote> {
    let row = |&(agent, status): &(&str, CheckStatus)| latest(agent, "east", status, "", cloud.now);
    let troubles = Vec::from_iter(statuses.iter().map(row));
    check_notes(&cloud.state, &troubles, |_| true, cloud.now + age)
        .into_iter()
        .map(|it| it.1)
        .collect()
}

#[test]
fn a_note_counts_the_worst_current_results_of_the_agents_that_run_the_check() {
    let mut cloud = Cloud::with(&["a"], 4);
    cloud.take(&Step::CreateGroup("east")).unwrap();
    cloud.take(&Step::Check("east")).unwrap();
    assert_eq!(notes(&cloud, &[], Duration::ZERO), [CheckNote::PicksNoAgent]);

    for agent in ["web-1", "web-2", "web-3"] {
        cloud.take(&Step::Drag(agent.into(), "east")).unwrap();
    }
    let results =
        [("web-1", Critical), ("web-2", Warning), ("web-3", Warning), ("web-4", Critical)];
    assert_eq!(notes(&cloud, &results, Duration::ZERO), [CheckNote::OnAgents(Critical, 1)]);
    assert_eq!(notes(&cloud, &results, Duration::from_hours(1)), []);
    assert_eq!(notes(&cloud, &[("web-1", Unknown)], Duration::ZERO), []);

    cloud.take(&Step::Disconnect("web-1".into())).unwrap();
    assert_eq!(notes(&cloud, &results, Duration::ZERO), [CheckNote::OnAgents(Warning, 2)]);
}
