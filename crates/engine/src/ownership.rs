//! Decides which server owns each monitor.

use roost_model::ServerName;

/// How fit a live server is to own monitors, best first. Only the best that there is gets any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fitness {
    Normal,
    /// Draining or in maintenance: better than leaving a backend unwatched.
    LastResort,
}

/// A live server that is not stopping. `G` identifies an affinity group.
#[derive(Debug, Clone)]
pub struct Owner<G> {
    pub name: ServerName,
    pub group: Option<G>,
    pub fitness: Fitness,
    /// It has lately crashed or missed heartbeats: it keeps what it has, and gets more only from need.
    pub doubtful: bool,
}

/// A monitor: the group that it prefers, and who has it now.
#[derive(Debug, Clone)]
pub struct Claim<G> {
    pub group: Option<G>,
    pub owner: Option<ServerName>,
}

/// The owner of each monitor, in their order. A move blinds a monitor for a moment, so one stays where it
/// is unless its owner may not have it, or has two more than another that may.
pub fn assign<'a, G: PartialEq>(
    monitors: &[Claim<G>],
    servers: &'a [Owner<G>],
) -> Vec<Option<&'a ServerName>> {
    let choices: Vec<Vec<usize>> =
        monitors.iter().map(|monitor| eligible(monitor, servers)).collect();
    let present = |(monitor, choices): (&Claim<G>, &Vec<usize>)| {
        choices
            .iter()
            .copied()
            .find(|server| monitor.owner.as_ref() == Some(&servers[*server].name))
    };
    let mut owners: Vec<Option<usize>> = monitors.iter().zip(&choices).map(present).collect();
    let mut loads = vec![0_usize; servers.len()];
    owners.iter().flatten().for_each(|server| loads[*server] += 1);

    // Orphans are placed before any monitor is moved, and those with the fewest choices first.
    let mut order: Vec<usize> = (0..monitors.len()).collect();
    order.sort_by_key(|monitor| (owners[*monitor].is_some(), choices[*monitor].len()));
    // Each move makes the loads more even, so this ends.
    let mut settled = false;
    while !std::mem::replace(&mut settled, true) {
        for &monitor in &order {
            let lightest =
                choices[monitor].iter().copied().min_by_key(|s| (servers[*s].doubtful, loads[*s]));
            let Some(to) = lightest else { continue };
            match owners[monitor] {
                Some(from) if servers[to].doubtful || loads[from] < loads[to] + 2 => continue,
                Some(from) => loads[from] -= 1,
                None => {}
            }
            loads[to] += 1;
            owners[monitor] = Some(to);
            settled = false;
        }
    }
    owners.into_iter().map(|owner| owner.map(|server| &servers[server].name)).collect()
}

/// The fittest servers; and of those, the monitor's own group if one there is steady or has it already.
fn eligible<G: PartialEq>(monitor: &Claim<G>, servers: &[Owner<G>]) -> Vec<usize> {
    let best = servers.iter().map(|server| server.fitness).min();
    let fittest = || (0..servers.len()).filter(|server| Some(servers[*server].fitness) == best);
    let is_preferred = |server: &usize| {
        let Owner { name, group, doubtful, .. } = &servers[*server];
        monitor.group.is_some()
            && *group == monitor.group
            && (!doubtful || monitor.owner.as_ref() == Some(name))
    };
    let preferred: Vec<_> = fittest().filter(is_preferred).collect();
    if preferred.is_empty() { fittest().collect() } else { preferred }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server(name: &str, group: char) -> Owner<char> {
        Owner {
            name: name.parse().unwrap(),
            group: Some(group),
            fitness: Fitness::Normal,
            doubtful: false,
        }
    }

    /// Monitors are written as their owners' one-letter names, and `-` for none.
    fn after(owners: &str, group: Option<char>, servers: &[Owner<char>]) -> String {
        let monitors: Vec<_> =
            owners.chars().map(|c| Claim { group, owner: c.to_string().parse().ok() }).collect();
        assign(&monitors, servers)
            .into_iter()
            .map(|owner| owner.map_or("-", ServerName::as_str))
            .collect()
    }

    #[test]
    fn monitors_are_spread_and_then_stay() {
        let servers = [server("a", 'e'), server("b", 'e'), server("c", 'w')];
        assert_eq!(after("------", None, &servers), "abcabc");
        assert_eq!(after("ccbaa", None, &servers), "ccbaa");
        assert_eq!(after("aaabbb", None, &servers), "caacbb");
        assert_eq!(after("aaxxbc", None, &servers), "aabcbc");
    }

    #[test]
    fn a_preferred_group_is_used_while_it_has_a_steady_server() {
        let (a, c) = (server("a", 'e'), server("c", 'w'));
        assert_eq!(after("aa", Some('w'), &[a.clone(), c.clone()]), "cc");
        assert_eq!(after("cc", Some('w'), std::slice::from_ref(&a)), "aa");
        assert_eq!(after("aa", Some('w'), &[a, Owner { doubtful: true, ..c }]), "aa");
    }

    #[test]
    fn maintenance_is_better_than_nobody() {
        let resting = Owner { fitness: Fitness::LastResort, ..server("a", 'e') };
        assert_eq!(after("aa", None, &[resting.clone(), server("b", 'e')]), "bb");
        assert_eq!(after("bb", None, &[resting]), "aa");
        assert_eq!(after("a", None, &[]), "-");
    }
}
