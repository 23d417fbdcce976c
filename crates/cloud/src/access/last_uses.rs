//! Records when and from where each user, token and session was last used.
//!
//! The first use from an address is written at once. Further ones are held back, so that a scraper or an open
//! console costs one small write in five minutes, and never a revision. Only a token that will soon expire
//! has its use put into the state too, for the alert about it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roost_model::words::count;
use roost_model::{Caller, Problem, Secret, Time};
use roost_state::access::record_token_uses;
use roost_state::rows::SecretHash;
use roost_store::Store;
use roost_store::last_uses::{self, LastUseRow};
use uuid::Uuid;

use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

const PAUSE: Duration = Duration::from_mins(5);
/// Past this many entries, further addresses are not told apart, and so wait for the pause.
const MOST: usize = 20_000;

/// The uses that this server has lately seen.
#[derive(Debug, Default)]
pub struct LastUses {
    seen: Mutex<BTreeMap<(Uuid, Option<IpAddr>), Seen>>,
    /// The tokens that have been used since the recorder's last round.
    tokens: Mutex<BTreeSet<Uuid>>,
}

#[derive(Debug)]
struct Seen {
    latest: LastUseRow,
    is_written: bool,
    paused_until: Option<Instant>,
}

impl LastUses {
    /// Notes that `caller` came with `secret`. That is a use of a token, or of a user and their session.
    pub fn note(
        &self,
        caller: &Caller,
        secret: &Secret,
        from: IpAddr,
        client: Option<&str>,
        at: Time,
    ) {
        self.tokens.lock().extend(caller.token);
        let session = caller.user.map(|_| SecretHash::of(secret).id());
        let mut all = self.seen.lock();
        for id in [caller.token, caller.user, session].into_iter().flatten() {
            let has_room = all.len() < MOST || all.contains_key(&(id, Some(from)));
            let key = (id, has_room.then_some(from));
            let known = all.get(&key);
            let first_at = known.map_or(at, |seen| seen.latest.first_at);
            let paused_until = known.and_then(|seen| seen.paused_until);
            let (address, client) = (from.to_string(), client.map(str::to_owned));
            let latest = LastUseRow { id, first_at, at, address, client };
            all.insert(key, Seen { latest, is_written: false, paused_until });
        }
    }

    /// The last use of each of `ids` that has one: what is stored, or what this server has seen since.
    pub(super) async fn read(
        &self,
        store: &Store,
        ids: Vec<Uuid>,
    ) -> Result<BTreeMap<Uuid, LastUseRow>, Problem> {
        let mut latest = BTreeMap::new();
        for row in last_uses::read(store, &ids).await? {
            keep_later(&mut latest, &row);
        }
        let all = self.seen.lock();
        for id in ids {
            for (_, seen) in all.range((id, None)..).take_while(|((of, _), _)| *of == id) {
                keep_later(&mut latest, &seen.latest);
            }
        }
        Ok(latest)
    }

    /// What is to be written now, sorted by id.
    fn take_due(&self, now: Instant) -> Vec<LastUseRow> {
        let mut due = BTreeMap::new();
        self.seen.lock().retain(|_, seen| {
            if seen.paused_until.is_some_and(|end| now < end) {
                return true;
            }
            if seen.is_written {
                return false;
            }
            keep_later(&mut due, &seen.latest);
            (seen.is_written, seen.paused_until) = (true, Some(now + PAUSE));
            true
        });
        due.into_values().collect()
    }
}

fn keep_later(rows: &mut BTreeMap<Uuid, LastUseRow>, row: &LastUseRow) {
    let kept = rows.entry(row.id).or_insert_with(|| row.clone());
    let first_at = kept.first_at.min(row.first_at);
    if row.at > kept.at {
        kept.clone_from(row);
    }
    kept.first_at = first_at;
}

worker! {
    LastUseRecorder { node: Node, uses: LastUses }
}

impl Work for LastUseRecorder {
    const JOB: Job = Job::new(
        "record-last-uses",
        "record when users and tokens were last used",
        Duration::from_secs(2),
    );
    /// The tokens and the rows that are being written.
    type Memory = (BTreeSet<Uuid>, Vec<LastUseRow>);

    async fn round(&self, memory: &mut Self::Memory) -> Round {
        let (tokens, rows) = memory;
        tokens.append(&mut self.uses.tokens.lock());
        if !tokens.is_empty() {
            self.node.converge(|draft| record_token_uses(draft, tokens)).await?;
            tokens.clear();
        }
        if rows.is_empty() {
            *rows = self.uses.take_due(Instant::now());
        }
        if rows.is_empty() {
            return Ok(None);
        }
        last_uses::note(self.node.store(), rows).await?;
        Ok(Some(format!("It recorded {}.", count(std::mem::take(rows).len(), "use"))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn use_token(uses: &LastUses, host: u8, at: i64) {
        let caller = serde_json::json!({"name": "scraper", "role": "viewer", "token": Uuid::nil()});
        let caller: Caller = serde_json::from_value(caller).unwrap();
        let from = IpAddr::from([192, 0, 2, host]);
        uses.note(&caller, &"secret".into(), from, None, Time::from_millis(at));
    }

    fn due(uses: &LastUses, now: Instant) -> Vec<String> {
        let describe = |row: LastUseRow| format!("{} at {}", row.address, row.at.millis());
        uses.take_due(now).into_iter().map(describe).collect()
    }

    #[test]
    fn steady_use_is_written_once_in_a_pause_and_the_last_is_not_lost() {
        let (uses, start) = (LastUses::default(), Instant::now());
        use_token(&uses, 1, 0);
        assert_eq!(due(&uses, start), ["192.0.2.1 at 0"]);
        for second in 1..300 {
            use_token(&uses, 1, second);
            assert!(due(&uses, start + Duration::from_secs(second.unsigned_abs())).is_empty());
        }
        assert_eq!(due(&uses, start + PAUSE), ["192.0.2.1 at 299"]);
        assert!(due(&uses, start + 2 * PAUSE).is_empty());
        assert!(uses.seen.lock().is_empty());
    }

    #[test]
    fn a_new_address_is_written_at_once_and_two_that_take_turns_are_not() {
        let (uses, now) = (LastUses::default(), Instant::now());
        use_token(&uses, 1, 0);
        assert_eq!(due(&uses, now), ["192.0.2.1 at 0"]);
        use_token(&uses, 2, 1);
        assert_eq!(due(&uses, now), ["192.0.2.2 at 1"]);
        use_token(&uses, 2, 2);
        use_token(&uses, 1, 3);
        assert!(due(&uses, now).is_empty());
        assert_eq!(due(&uses, now + PAUSE), ["192.0.2.1 at 3"]);
    }
}
