//! Has the database's secrets encrypted with a secret key, as soon as every running server has that key.

use std::time::{Duration, Instant};

use roost_model::words::{count, list};
use roost_model::{EventKind, Finding, Problem, ServerName, Severity};
use roost_state::State;
use roost_state::rows::ServerRow;
use roost_store::encryption::{self, ServerKeysRow};
use roost_store::old_copies;
use tokio::time::sleep;

use crate::journal::Journal;
use crate::node::Node;
use crate::supervisor::{Job, Round, Work, worker};

const INTERVAL: Duration = Duration::from_secs(1);
/// How often the master looks for plain values, which a server of an earlier release can write as it thaws.
const SWEEP_INTERVAL: Duration = Duration::from_mins(1);
/// How long a rotation waits for the servers to notice a key that has just been added to their files.
const PATIENCE: Duration = Duration::from_secs(5);

/// Which key encrypts the database, and which keys the running servers have.
#[derive(Debug)]
pub struct Encryption {
    /// `None` while secrets are stored in plain text.
    pub key_id: Option<String>,
    pub has_old_copies: bool,
    servers: Vec<(ServerName, Vec<String>)>,
}

impl Encryption {
    pub async fn of(journal: &Journal) -> roost_store::Result<Self> {
        let row = encryption::read(journal.store()).await?;
        let servers = keys_of(&journal.state(), &encryption::server_keys(journal.store()).await?);
        Ok(Self { key_id: row.key_id, has_old_copies: row.erase_after.is_some(), servers })
    }

    /// What is wrong with the servers' keys, if anything is.
    pub fn trouble(&self) -> Option<String> {
        if let Some(id) = &self.key_id {
            let names = lacking(&self.servers, id);
            return (!names.is_empty()).then(|| {
                let names = list(names);
                format!("Without the secret key {id} of the database, {names} cannot start again.")
            });
        }
        let mut given = self.servers.iter().flat_map(|(_, ids)| ids);
        let waiting = given.clone().next_back()?;
        given.all(|id| !lacking(&self.servers, id).is_empty()).then(|| {
            let names = list(lacking(&self.servers, waiting));
            format!(
                "Secrets are not encrypted yet: the secret key {waiting} is missing on {names}."
            )
        })
    }
}

fn keys_of(state: &State, rows: &[ServerKeysRow]) -> Vec<(ServerName, Vec<String>)> {
    let keys = |server: &ServerRow| {
        let own = rows.iter().filter(|row| row.incarnation == server.incarnation);
        let ids = own.flat_map(|row| row.key_ids.split_whitespace()).map(str::to_owned);
        (server.name.clone(), Vec::from_iter(ids))
    };
    state.live_servers().map(keys).collect()
}

fn lacking(servers: &[(ServerName, Vec<String>)], key_id: &str) -> Vec<ServerName> {
    let without = servers.iter().filter(|(_, ids)| !ids.iter().any(|id| id == key_id));
    without.map(|(name, _)| name.clone()).collect()
}

/// Encrypts every secret with the key `to` in one commit, and returns the sentence of its event.
async fn encrypt(
    journal: &Journal,
    actor: &str,
    from: Option<&str>,
    to: &str,
) -> Result<String, Problem> {
    let rows = encryption::server_keys(journal.store()).await?;
    // No server can join while this is held, so none that runs is overlooked.
    let mut locked = journal.lock().await?;
    let names = lacking(&keys_of(&journal.state(), &rows), to);
    if !names.is_empty() {
        return Err(Problem::conflict(format!(
            "The secret key {to} is missing on {}. Add it to the key file of every running server first.",
            list(names)
        )));
    }
    let Some(values) = encryption::encrypt_all(locked.transaction(), from, to).await? else {
        return Err(Problem::conflict("Another process has just changed the secret key."));
    };
    let values = count(values, "stored value");
    let summary = match from.filter(|from| *from != to) {
        Some(from) => format!("Rotated the secret key from {from} to {to}, for {values}."),
        None => format!("Encrypted {values} with the secret key {to}."),
    };
    let recorded = locked.decide(actor, |draft| {
        draft.event(EventKind::SecretChanged, summary.clone());
        Ok(())
    });
    recorded.await?;
    Ok(summary)
}

/// Makes the newest key that this process was given the database's, and says what it did.
pub async fn rotate(journal: &Journal, actor: &str) -> Result<String, Problem> {
    let Some(newest) = journal.store().keys().ids().pop() else {
        return Err(Problem::invalid("Give the present key and then the new one in --secret-key."));
    };
    let began = Instant::now();
    loop {
        journal.catch_up().await?;
        let Encryption { key_id, servers, .. } = Encryption::of(journal).await?;
        if key_id.as_ref() == Some(&newest) {
            return Err(Problem::conflict(format!(
                "The secret key {newest} is in use already. Add the new key after it in the key file."
            )));
        }
        if lacking(&servers, &newest).is_empty() || began.elapsed() > PATIENCE {
            return encrypt(journal, actor, key_id.as_deref(), &newest).await;
        }
        sleep(INTERVAL / 10).await;
    }
}

/// For the overview. A server with no key has nothing to compare, and so reads nothing.
pub(crate) async fn encryption_findings(node: &Node) -> roost_store::Result<Vec<Finding>> {
    if node.store().keys().is_empty() {
        return Ok(Vec::new());
    }
    let link = Some("/servers".to_owned());
    let trouble = Encryption::of(&node.journal).await?.trouble();
    Ok(Vec::from_iter(trouble.map(|text| Finding { severity: Severity::Warning, text, link })))
}

worker! {
    /// Reads the key file again, tells the other servers which keys it holds, and encrypts when they all have one.
    Encrypter { node: Node }
}

impl Work for Encrypter {
    /// Reads the key file again, and encrypts the secrets once every running server has the key. Its outcome names the
    /// secret key that is in use, and the keys that this server was given.
    const JOB: Job = Job::new("encrypt", "keep the secrets encrypted", INTERVAL);
    /// When it last looked for plain values.
    type Memory = Option<Instant>;

    async fn round(&self, swept: &mut Self::Memory) -> Round {
        let keys = self.node.store().keys();
        if keys.is_empty() {
            return Ok(Some("This server was given no secret key.".to_owned()));
        }
        let reading = keys.read_again().await;
        let summary = if self.node.is_healthy() { self.converge(swept).await? } else { None };
        reading?;
        Ok(summary)
    }
}

impl Encrypter {
    /// Does a first round before the server answers anyone. The worker repeats one that fails.
    pub async fn begin(node: &std::sync::Arc<Node>) -> Self {
        let worker = Self::new(node);
        if !node.store().keys().is_empty()
            && let Err(error) = worker.converge(&mut None).await
        {
            tracing::warn!("cannot finish encrypting the secrets, and will keep trying: {error}");
        }
        worker
    }

    async fn converge(&self, swept: &mut Option<Instant>) -> Round {
        let (node, store) = (&self.node, self.node.store());
        let (journal, name, own) = (&node.journal, node.name(), store.keys().ids());
        let (server, incarnation) = (name.clone(), store.incarnation());
        let report = ServerKeysRow { server, incarnation, key_ids: own.join(" ") };
        if !encryption::server_keys(store).await?.contains(&report) {
            encryption::put_server_keys(store, &report).await?;
        }

        let found = Encryption::of(journal).await?;
        let summary = match &found.key_id {
            None => match own.iter().rfind(|id| lacking(&found.servers, id).is_empty()) {
                Some(shared) => encrypt(journal, name.as_str(), None, shared).await?,
                None => return Ok(found.trouble()),
            },
            Some(id) => {
                let is_due = swept.is_none_or(|at| at.elapsed() > SWEEP_INTERVAL);
                if is_due && node.acting_epoch().is_some() {
                    *swept = Some(Instant::now());
                    if encryption::count_unencrypted(store, id).await? > 0 {
                        encrypt(journal, name.as_str(), Some(id), id).await?;
                    }
                }
                let own = list(&own);
                format!("The secret key {id} encrypts the secrets. This server was given {own}.")
            }
        };
        if found.has_old_copies || found.key_id.is_none() {
            old_copies::erase(store).await?;
        }
        Ok(Some(summary))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trouble(key_id: Option<&str>, servers: &[(&str, &str)]) -> Option<String> {
        let server = |(name, ids): &(&str, &str)| {
            (name.parse().unwrap(), ids.split_whitespace().map(str::to_owned).collect())
        };
        let (key_id, servers) = (key_id.map(str::to_owned), servers.iter().map(server).collect());
        Encryption { key_id, has_old_copies: false, servers }.trouble()
    }

    #[test]
    fn it_names_the_servers_that_lack_the_key() {
        assert_eq!(trouble(None, &[("a", ""), ("b", "")]), None);
        assert_eq!(trouble(None, &[("a", "1"), ("b", "1 2")]), None);
        assert_eq!(trouble(Some("1"), &[("a", "1"), ("b", "1 2")]), None);
        assert!(trouble(None, &[("a", "1"), ("b", "")]).unwrap().ends_with("1 is missing on b."));
        assert!(trouble(None, &[("a", "1"), ("b", "2")]).unwrap().ends_with("2 is missing on a."));
        assert!(trouble(Some("1"), &[("a", "1"), ("b", "2")]).unwrap().contains("b cannot start"));
    }
}
