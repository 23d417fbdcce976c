//! Decides who holds the lease.

use roost_model::ServerName;

/// How fit a live server is to be master, best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fitness {
    Normal,
    /// It holds the lease only when no normal server is left.
    Maintenance,
}

/// A live server that is not stopping.
#[derive(Debug, Clone)]
pub struct Candidate {
    pub name: ServerName,
    pub fitness: Fitness,
    /// It is the server that decides, and so the only one that is certainly alive.
    pub is_self: bool,
    /// Its heartbeat is fresh, as far as the deciding server has seen.
    pub beating: bool,
    /// It is draining or just back from a crash, and so may soon lose the lease again.
    pub unsettled: bool,
}

/// The server that should hold the lease. The holder keeps it unless a fitter server lives.
///
/// A server that shows no sign of life is never given it: it may have died together with the holder, and would have a
/// term in which it never ran. If it does live, it takes the lease itself.
pub fn master<'a>(
    holder: Option<&ServerName>,
    candidates: &'a [Candidate],
) -> Option<&'a ServerName> {
    let rank =
        |c: &'a Candidate| (c.fitness, Some(&c.name) != holder, c.unsettled, !c.is_self, &c.name);
    let eligible = candidates.iter().filter(|c| c.is_self || c.beating || Some(&c.name) == holder);
    eligible.min_by_key(|candidate| rank(candidate)).map(|candidate| &candidate.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normal(name: &str) -> Candidate {
        let name = name.parse().unwrap();
        Candidate {
            name,
            fitness: Fitness::Normal,
            is_self: false,
            beating: true,
            unsettled: false,
        }
    }

    fn resting(name: &str) -> Candidate {
        Candidate { fitness: Fitness::Maintenance, ..normal(name) }
    }

    fn chosen(holder: &str, candidates: &[Candidate]) -> Option<String> {
        master(Some(&holder.parse().unwrap()), candidates).map(ServerName::to_string)
    }

    #[test]
    fn a_live_holder_is_never_displaced_by_an_equal() {
        let late = Candidate { beating: false, unsettled: true, ..normal("b") };
        assert_eq!(chosen("b", &[Candidate { is_self: true, ..normal("a") }, late]).unwrap(), "b");
    }

    #[test]
    fn the_judge_succeeds_a_dead_holder() {
        assert_eq!(
            chosen("a", &[normal("b"), Candidate { is_self: true, ..normal("c") }]).unwrap(),
            "c"
        );
    }

    #[test]
    fn a_server_that_has_stopped_beating_is_passed_over() {
        assert_eq!(
            chosen("a", &[Candidate { beating: false, ..normal("b") }, normal("c")]).unwrap(),
            "c"
        );
    }

    #[test]
    fn maintenance_holds_the_lease_only_as_a_last_resort() {
        assert_eq!(chosen("a", &[resting("a"), normal("b")]).unwrap(), "b");
        assert_eq!(chosen("b", &[resting("a"), resting("b")]).unwrap(), "b");
        assert_eq!(chosen("b", &[resting("a")]).unwrap(), "a");
        assert_eq!(chosen("b", &[]), None);
    }
}
