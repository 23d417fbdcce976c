//! What is wrong with what Roost watches: agents and their checks.

use roost_model::words::{count, count_is, number};
use roost_model::{AgentCounts, CheckStatus, Severity};

use super::{CheckNote, Facts, Findings};

pub(super) fn findings(facts: &Facts) -> Findings {
    let mut findings = Findings::default();
    findings.on_agents(facts);
    findings.on_checks(facts);
    for text in facts.expiring_tokens {
        findings.add(Severity::Warning, "/alerts?q=is:open+kind:token_expiring", text.clone());
    }
    findings
}

impl Findings {
    fn on_agents(&mut self, facts: &Facts) {
        let AgentCounts { home, away, searching, down } = facts.agents;
        let down = down.saturating_sub(facts.stopped_ephemeral);
        let all = home + away + searching + down;
        if down > 0 {
            let severity = if down * 2 >= all { Severity::Critical } else { Severity::Warning };
            let verb = if down == 1 { "is" } else { "are" };
            let text = format!("{} of {} {verb} down.", number(down), count(all, "agent"));
            self.add(severity, "/agents?q=state:down", text);
        }
        for (agents, severity, search, state) in [
            (facts.conflicts, Severity::Warning, "is:conflict", "in conflict with a clone"),
            (
                facts.stopped_ephemeral,
                Severity::Note,
                "is:ephemeral+state:down",
                "ephemeral and stopped",
            ),
            (searching, Severity::Note, "state:searching", "looking for a server"),
            (away, Severity::Note, "state:away", "away from home"),
        ] {
            if agents > 0 {
                let text = format!("{} {state}.", count_is(agents, "agent"));
                self.add(severity, &format!("/agents?q={search}"), text);
            }
        }
    }

    /// A check counts once it is an alert that no window silences. Until then it is a note.
    fn on_checks(&mut self, facts: &Facts) {
        for (alerts, status, severity) in [
            (facts.check_alerts.critical, CheckStatus::Critical, Severity::Critical),
            (facts.check_alerts.warning, CheckStatus::Warning, Severity::Warning),
            (facts.check_alerts.unknown, CheckStatus::Unknown, Severity::Warning),
        ] {
            if alerts > 0 {
                let text =
                    format!("{} open on checks.", count_is(alerts, &format!("{status} alert")));
                let link = format!("/alerts?q=is:open+kind:check+severity:{status}");
                self.add(severity, &link, text);
            }
        }
        for (name, note) in facts.checks {
            let text = match *note {
                CheckNote::PicksNoAgent => {
                    format!("The check {name} matches no agent, so it runs nowhere.")
                }
                CheckNote::Monitor(status) => format!("The monitor {name} is {status}."),
                CheckNote::OnAgents(CheckStatus::Critical, agents) => {
                    format!("The check {name} is critical on {}.", count(agents, "agent"))
                }
                CheckNote::OnAgents(_, agents) => {
                    format!("The check {name} warns on {}.", count(agents, "agent"))
                }
            };
            self.add(Severity::Note, &format!("/checks/{name}"), text);
        }
    }
}
