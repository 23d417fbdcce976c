//! Answers "who was told?" for one alert.

use std::collections::BTreeSet;

use roost_model::words::list;
use roost_model::{AlertAudience, Caller, MatchedRule, RuleName, Time};

use crate::alerting::{
    Silences, alert_matches, describe_notification, describe_rules, rule_routes, told_by_sites,
};
use crate::rows::{AlertRow, NotificationRow};
use crate::state::State;

/// `log` has the notifications of the alert and of its incident, oldest first.
pub fn describe_audience(
    state: &State,
    alert: &AlertRow,
    mut log: Vec<NotificationRow>,
    caller: &Caller,
    now: Time,
) -> AlertAudience {
    let mut rules = alert.routing.rules.clone();
    rules.extend(told_by_sites(state, alert).into_iter().map(|told| told.rule_name));
    let known = describe_rules(state, caller.cloud_role());
    let destination_of =
        |name: &RuleName| known.iter().find(|it| it.name == *name)?.destination.clone();

    // An incident is told once to a destination, in the name of one of the rules that send there.
    let destinations = BTreeSet::from_iter(rules.iter().filter_map(destination_of));
    log.retain(|row| {
        let is_for_its_rule = rules.contains(&row.rule)
            || destination_of(&row.rule).is_some_and(|it| destinations.contains(&it));
        match row.notice.incident {
            _ if alert.routing.is_shared => true,
            Some(_) => row.alert == alert.incident && is_for_its_rule,
            None => row.alert == Some(alert.id),
        }
    });
    let silence = reason_for_silence(state, alert, &rules, log.is_empty(), now);

    rules
        .extend(log.iter().filter(|row| row.notice.incident.is_none()).map(|row| row.rule.clone()));
    if alert.resolved_at.is_none() {
        let matching = rule_routes(state)
            .into_iter()
            .filter(|it| alert_matches(state, alert, &it.search, false));
        rules.extend(matching.map(|route| route.name));
    }
    AlertAudience {
        rules: rules
            .into_iter()
            .map(|rule| MatchedRule { destination: destination_of(&rule), rule })
            .collect(),
        deliveries: log.into_iter().map(|row| describe_notification(state, row, caller)).collect(),
        silence,
    }
}

fn reason_for_silence(
    state: &State,
    alert: &AlertRow,
    told: &BTreeSet<RuleName>,
    is_unsent: bool,
    now: Time,
) -> Option<String> {
    let (is_open, routes) = (alert.resolved_at.is_none(), rule_routes(state));
    if let Some(window) = Silences::at(state, now).of(alert).filter(|_| is_open) {
        return Some(format!(
            "The window {window} silences it, so nothing is sent until that ends."
        ));
    }
    if !is_unsent {
        return None;
    }
    let is_wanted = routes.iter().any(|route| alert_matches(state, alert, &route.search, false));
    Some(match (&alert.routing.window, &alert.acknowledged) {
        (Some(window), _) if !is_open => format!("The window {window} silenced it until it was over."),
        _ if alert.routing.is_shared && (is_wanted || !told.is_empty()) => {
            "Several sites probe this monitor, and one of them notifies. That site has the deliveries.".to_owned()
        }
        _ if alert.incident.is_none() => "An earlier release raised it, and kept no record of who was told.".to_owned(),
        _ if !told.is_empty() && is_open => format!("It is about to be sent for the rule {}.", list(told)),
        _ if !told.is_empty() => "It was over or silenced before its incident was sent.".to_owned(),
        _ if !is_open => "No rule matched it while it was open and unacknowledged.".to_owned(),
        _ if routes.is_empty() => "There is no rule, so nobody is told of any alert.".to_owned(),
        _ if !is_wanted => "No rule matches it.".to_owned(),
        (_, Some(taken)) => format!("{} acknowledged it before any rule matched it.", taken.by),
        (_, None) => "A rule matches it, and the master has yet to act on that.".to_owned(),
    })
}
