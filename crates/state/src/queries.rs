//! Makes every stored query follow the rename of a group or a monitor, so that no host stops being watched
//! and no alert stops being told.

use roost_model::search::{AgentField, AlertField, Filter, On, Search};
use roost_model::{CheckSpec, GroupName, Problem, SavedPage};

use crate::draft::Draft;
use crate::rows::{CheckFields, RuleFields, SavedFields, Source, WindowFields};

pub fn rename_group_in_queries(
    draft: &mut Draft,
    old: &GroupName,
    new: &GroupName,
) -> Result<(), Problem> {
    let (state, old, new) = (draft.state().clone(), old.as_str(), new.as_str());
    // What replicates keeps the old name too: another site may have a group of that name.
    let is_shared = state.sites().len() > 1;
    let of_own_agents = |query: &str| renamed(query, AgentField::Group, old, new, false);
    let of_agents = |query: &str| renamed(query, AgentField::Group, old, new, is_shared);

    for (id, check) in state.objects::<CheckFields>() {
        if let query @ Some(_) = check.spec.query.as_deref().and_then(of_own_agents) {
            draft.author(
                id,
                Some(&CheckFields { spec: CheckSpec { query, ..check.spec }, ..check }),
            )?;
        }
    }
    for (id, mut saved) in state.objects::<SavedFields>() {
        let query = match saved.spec.page {
            // Past events keep the name that the group had then, and alerts have filters of their own.
            SavedPage::Events | SavedPage::Alerts | SavedPage::Checks => None,
            SavedPage::Agents | SavedPage::Servers | SavedPage::Topology => {
                of_agents(&saved.spec.query)
            }
        };
        let is_laid_out = succeed(&mut saved.spec.order, old, new, is_shared);
        if is_laid_out || query.is_some() {
            saved.spec.query = query.unwrap_or(saved.spec.query);
            draft.author(id, Some(&saved))?;
        }
    }
    rename_in_alert_queries(draft, AlertField::Group, old, new)
}

pub fn rename_in_alert_queries(
    draft: &mut Draft,
    field: AlertField,
    old: &str,
    new: &str,
) -> Result<(), Problem> {
    let state = draft.state().clone();
    let is_shared = state.sites().len() > 1;
    let of_alerts = |query: &str| renamed(query, field, old, new, is_shared);
    for (id, rule) in state.objects::<RuleFields>() {
        if let Source::Query(query) = &rule.source
            && let Some(query) = of_alerts(query)
        {
            draft.author(id, Some(&RuleFields { source: Source::Query(query), ..rule }))?;
        }
    }
    for (id, window) in state.objects::<WindowFields>() {
        if let query @ Some(_) = window.query.as_deref().and_then(of_alerts) {
            draft.author(id, Some(&WindowFields { query, ..window }))?;
        }
    }
    for (id, mut saved) in state.objects::<SavedFields>() {
        if saved.spec.page == SavedPage::Alerts
            && let Some(query) = of_alerts(&saved.spec.query)
        {
            saved.spec.query = query;
            draft.author(id, Some(&saved))?;
        }
    }
    Ok(())
}

/// The query with the new name, if its filter `field` has the old one.
fn renamed<F: Filter>(query: &str, field: F, old: &str, new: &str, keep: bool) -> Option<String> {
    let (mut search, field) = (query.parse::<Search<F>>().ok()?, On::Field(field));
    let mut is_named = false;
    for term in search.terms.iter_mut().filter(|term| term.on == field) {
        is_named |= succeed(&mut term.values, old, new, keep);
    }
    is_named.then(|| search.to_string())
}

/// Puts the new name in the place of the old or, with `keep`, beside it. Says whether the old was there.
fn succeed(names: &mut Vec<String>, old: &str, new: &str, keep: bool) -> bool {
    let Some(place) = names.iter().position(|name| name.eq_ignore_ascii_case(old)) else {
        return false;
    };
    if !keep {
        names.remove(place);
    }
    if !names.iter().any(|name| name == new) {
        names.insert(place, new.to_owned());
    }
    true
}
