//! Shares a branch out at one position: every server within its quota, with the fewest changes.

use std::cmp::Reverse;
use std::iter::repeat_n;
use std::ops::Range;

use super::draft::{Claim, Draft};
use super::quota::Quota;
use super::servers::{PerServer, Servers};

/// An agent in the queue for the server that it has now.
struct Claimant<'a> {
    draft: &'a mut Draft,
    claim: Claim,
    /// Among equal claims, the earlier turn stays.
    turn: u64,
}

/// Decides the first of the `open` positions, and notes in `quotas` what each server has taken.
///
/// The shares that are rounded up are those lowest in `rank`, which is told the claim of the agent
/// that would stay by it.
pub fn share_out<K: Ord>(
    drafts: &mut [Draft],
    open: Range<usize>,
    quotas: &mut [Quota],
    rank: impl Fn(&Quota, Claim) -> K,
    servers: &Servers,
) {
    let (position, agents) = (open.start, drafts.len());
    let mut queues: PerServer<Vec<Claimant>> = servers.table();
    for draft in drafts {
        let (server, claim) = (draft.list()[position], draft.claim(position));
        queues[server].push(Claimant { draft, claim, turn: 0 });
    }
    for quota in quotas.iter_mut() {
        quota.taken = quota.least;
        let queue = &mut queues[quota.server];
        if queue.len() > quota.least && queue.iter().any(|agent| !agent.draft.is_newcomer()) {
            line_up(queue, position + 1..open.end, servers);
        }
    }

    let remainder = agents - quotas.iter().map(|quota| quota.taken).sum::<usize>();
    let mut roomy: Vec<_> = quotas.iter_mut().filter(|quota| quota.has_room()).collect();
    roomy.sort_by_cached_key(|quota| {
        let next_in_line = queues[quota.server].get(quota.least);
        rank(quota, next_in_line.map_or(Claim::None, |agent| agent.claim))
    });
    for quota in roomy.into_iter().take(remainder) {
        quota.taken += 1;
    }

    let (mut leavers, mut vacancies) = (Vec::new(), Vec::new());
    for quota in quotas {
        let queue = &mut queues[quota.server];
        let staying = queue.len().min(quota.taken);
        leavers.extend(queue.drain(staying..));
        vacancies.extend(repeat_n(quota.server, quota.taken - staying));
    }
    for (leaver, server) in leavers.into_iter().zip(vacancies) {
        leaver.draft.choose(position, server);
    }
}

/// Orders a queue, best claim first, so that wherever it is cut those who stay are even in their
/// `later` choices. Then nobody has to change a later choice to make up for those who left.
fn line_up(queue: &mut [Claimant], mut later: Range<usize>, servers: &Servers) {
    if queue.len() > 1
        && let Some(next) = later.next()
    {
        let choice = |agent: &Claimant| agent.draft.list()[next];
        queue.sort_by_key(choice);
        for alike in queue.chunk_by_mut(|a, b| choice(a) == choice(b)) {
            line_up(alike, later.clone(), servers);
            for (agent, place) in alike.iter_mut().zip(1..) {
                agent.turn = servers.fullness(choice(agent), place);
            }
        }
    }
    queue.sort_by_key(|agent| (Reverse(agent.claim), agent.turn));
}
