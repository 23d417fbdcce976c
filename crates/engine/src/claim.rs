//! Decides whether a process may take an agent's identity from the process that held it last.
//!
//! A restart and a clone show the same secret. They differ only in whether the holder still runs.

use std::time::Duration;

/// How long a holder has to answer. It covers leaving a silent server and dialling the next.
const ANSWER: Duration = Duration::from_secs(6);
/// A live holder whose link to a working server closed dials again within this time.
const REDIAL: Duration = Duration::from_secs(4);
/// A live holder whose server failed finds another within this time.
pub const FAILOVER: Duration = Duration::from_secs(10);

/// What is known of a process that is not the holder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Claimant {
    /// It has locked the very directory that the holder ran in, so the holder has ended.
    Successor,
    /// It may be a clone, or a restart after its host was rebooted.
    Newcomer,
    /// It held the identity earlier.
    Displaced,
    /// It has been found running beside the holder. It stays out, or a reboot of the original would let it in.
    Clone,
}

/// What is known of the holder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    /// Its link is open, which it also is for a while after a power cut.
    Linked,
    /// It was asked this long ago whether it is there, and has not answered.
    Asked(Duration),
    /// It has answered since the claimant began to dial.
    Answered,
    /// It said this long ago that it was stopping.
    Stopped(Duration),
    /// Its link to a working server closed this long ago.
    Closed(Duration),
    /// It lost its server, and has had this long to find another.
    Searching(Duration),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Welcome,
    /// Ask the holder whether it is there, and have the claimant wait.
    Ask,
    Wait,
    /// The claimant is a second process.
    Refuse,
}

pub fn judge(claimant: Claimant, holder: Holder) -> Verdict {
    use Holder::{Answered, Asked, Closed, Linked, Searching, Stopped};
    let after = |waited, due, otherwise| if waited >= due { Verdict::Welcome } else { otherwise };
    match (claimant, holder) {
        (Claimant::Successor, _) | (Claimant::Newcomer, Stopped(_)) => Verdict::Welcome,
        (Claimant::Newcomer, Linked) => Verdict::Ask,
        (Claimant::Newcomer, Asked(waited)) => after(waited, ANSWER, Verdict::Wait),
        (Claimant::Newcomer, Closed(waited)) => after(waited, REDIAL, Verdict::Wait),
        (Claimant::Newcomer, Searching(waited)) => after(waited, FAILOVER, Verdict::Wait),
        (Claimant::Clone, _) | (_, Linked | Asked(_) | Answered) => Verdict::Refuse,
        (Claimant::Displaced, Stopped(waited) | Closed(waited) | Searching(waited)) => {
            after(waited, FAILOVER, Verdict::Refuse)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOMENT: Duration = Duration::from_secs(3);

    #[test]
    fn a_holder_that_may_be_alive_is_never_displaced() {
        let holders = [
            Holder::Linked,
            Holder::Asked(MOMENT),
            Holder::Answered,
            Holder::Closed(MOMENT),
            Holder::Searching(3 * MOMENT),
        ];
        for claimant in [Claimant::Newcomer, Claimant::Displaced, Claimant::Clone] {
            for holder in holders {
                assert_ne!(judge(claimant, holder), Verdict::Welcome, "{claimant:?}, {holder:?}");
            }
        }
    }

    #[test]
    fn a_restart_is_never_called_a_clone() {
        assert_eq!(judge(Claimant::Successor, Holder::Linked), Verdict::Welcome);
        let verdicts = [
            Holder::Linked,
            Holder::Asked(MOMENT),
            Holder::Asked(ANSWER),
            Holder::Stopped(Duration::ZERO),
        ]
        .map(|holder| judge(Claimant::Newcomer, holder));
        assert_eq!(verdicts, [Verdict::Ask, Verdict::Wait, Verdict::Welcome, Verdict::Welcome]);
    }

    #[test]
    fn only_a_former_holder_gets_the_identity_by_waiting() {
        assert_eq!(judge(Claimant::Clone, Holder::Stopped(Duration::MAX)), Verdict::Refuse);
        assert_eq!(judge(Claimant::Displaced, Holder::Closed(FAILOVER)), Verdict::Welcome);
    }
}
