//! Gives newcomers lists that keep every quota, so that a later plan has nothing to repair.

use super::cohort::{Cohort, Kind};
use super::draft::Draft;
use super::quota::Quota;
use super::servers::{PerServer, ServerId, Servers};
use super::tier::Tier;

/// Each newcomer's index in the layout, and its list.
pub fn place_newcomers(cohorts: &[Cohort], servers: &Servers) -> Vec<(usize, Vec<ServerId>)> {
    let mut total = servers.tally(cohorts.iter().flat_map(primaries));
    let mut placed = Vec::new();
    for cohort in cohorts.iter().filter(|cohort| cohort.drafts.iter().any(Draft::is_newcomer)) {
        let mut own = servers.tally(primaries(cohort));
        let halves = || members(cohort).map(|list| list.split_at(cohort.near.len()));
        let mut near = Tier::new(&cohort.near, halves().map(|(near, _)| near), 1, servers);
        let mut far = Tier::new(&cohort.far, halves().map(|(_, far)| far), 0, servers);

        for newcomer in cohort.drafts.iter().filter(|draft| draft.is_newcomer()) {
            let mut list = Vec::new();
            if let Some(primary) = next_primary(cohort, &own, &total, servers) {
                own[primary] += 1;
                total[primary] += 1;
                list = [near.add(Some(primary)), far.add(None)].concat();
            }
            placed.push((newcomer.agent, list));
        }
    }
    placed
}

/// The lists of the agents that are in the cohort already.
fn members(cohort: &Cohort) -> impl Iterator<Item = &[ServerId]> {
    cohort.drafts.iter().filter(|draft| !draft.is_newcomer()).map(Draft::list)
}

fn primaries(cohort: &Cohort) -> impl Iterator<Item = ServerId> {
    members(cohort).filter_map(|list| list.first().copied())
}

/// Of the servers with room, the one that would soonest fall short of its quota.
///
/// This is Balinski and Young's quota method, which is within quota after every arrival.
fn next_primary(
    cohort: &Cohort,
    own: &PerServer<usize>,
    total: &PerServer<usize>,
    servers: &Servers,
) -> Option<ServerId> {
    let base = |server| match cohort.kind {
        Kind::Grouped => 0,
        Kind::Free => total[server] - own[server],
    };
    let agents = 1 + cohort.near.iter().map(|&server| own[server]).sum::<usize>();
    Quota::levelling(agents, &cohort.near, base, servers)
        .into_iter()
        .filter(|quota| own[quota.server] < quota.most)
        .map(|quota| quota.server)
        .min_by_key(|&server| {
            let fullness = |load| servers.fullness(server, load + 1);
            (fullness(base(server) + own[server]), fullness(total[server]))
        })
}
