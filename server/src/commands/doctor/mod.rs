//! `roost doctor`: looks for what will hurt later, and says what to do about each thing.

mod limits;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use roost_cloud::Journal;
use roost_cloud::access::{authorities, authority};
use roost_cloud::encryption::Encryption;
use roost_cloud::inspection::{InspectedServer, Inspection, inspect};
use roost_cloud::oidc::{PROVIDER_CHECK, has_checked};
use roost_model::words::{count, count_is, offset, span};
use roost_model::{Authorities, Endpoint, SKEW_WARNING, Time, Worker, WorkerState};
use roost_store::{FEWEST_CONNECTIONS, Schema, Store};
use roost_tls::Trust;
use serde::Serialize;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

use crate::flags::values::{Database, FIND_DATABASE};
use crate::process::print;

const PATIENCE: Duration = Duration::from_secs(5);
const EXPIRY_WARNING: Duration = Duration::from_hours(21 * 24);
/// Database connections for commands such as this one, for backups and for the superuser.
const SPARE_CONNECTIONS: u32 = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    database: Database,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding {
    about: &'static str,
    found: String,
    /// Null unless it is a problem.
    remedy: Option<String>,
    /// It could not be judged yet, which is neither ok nor a problem.
    unknown: bool,
}

impl Finding {
    const fn verdict(&self) -> &'static str {
        match self {
            Self { remedy: Some(_), .. } => "PROBLEM",
            Self { unknown: true, .. } => "unknown",
            Self { .. } => "ok",
        }
    }
}

/// What was `found`, with its `remedy` unless it `is_well`.
fn finding(
    about: &'static str,
    is_well: bool,
    found: String,
    remedy: impl Into<String>,
) -> Finding {
    Finding { about, found, remedy: (!is_well).then(|| remedy.into()), unknown: false }
}

pub async fn run(Args { database, json }: Args) -> Result<()> {
    let findings = examine(&database).await.unwrap_or_else(|error| {
        if error.downcast_ref::<roost_store::Error>().is_some_and(|it| it.is_about_key()) {
            let remedy = "Set ROOST_SECRET_KEY to the servers' key, as in @/etc/roost/secret-key, or give a server's --config.";
            return vec![finding("secret key", false, format!("{error:#}."), remedy)];
        }
        let remedy =
            "Check the URL, the password and the network, that the database is running, and that a \
 server has started on it.";
        vec![finding("database", false, format!("{error:#}."), remedy)]
    });
    if json {
        print(serde_json::to_string_pretty(&findings)?)?;
    }
    for line @ Finding { about, found, remedy, .. } in findings.iter().filter(|_| !json) {
        print(format!("{:<8} {about:<12} {found}", line.verdict()))?;
        remedy.iter().try_for_each(|remedy| print(format!("{:22}{remedy}", "")))?;
    }
    let problems = findings.iter().filter(|finding| finding.remedy.is_some()).count();
    ensure!(problems == 0, "found {}", count(problems, "problem"));
    Ok(())
}

async fn examine(database: &Database) -> Result<Vec<Finding>> {
    let location = database.existing()?;
    if Store::is_pooled(&location).await.with_context(|| format!("cannot reach {location}"))? {
        let found = format!(
            "{location} is a pooler in transaction mode, through which locks mean nothing."
        );
        return Ok(vec![finding(
            "pooler",
            false,
            found,
            "Give PostgreSQL's own address, or pool in session mode.",
        )]);
    }
    let keys = database.keys()?;
    let store = Store::open_with_keys(&location, FEWEST_CONNECTIONS, Schema::Current, keys).await?;
    let journal = Journal::load(store.clone()).await?;
    let (inspection, trust) =
        (inspect(&journal).await?, Trust(Some(authority(&journal).await?.fingerprint()?)));
    let secret_key = secret_key(&journal).await?;
    let authorities = authorities(&journal).await?;
    store.close().await;

    let (servers, agents) =
        (count(inspection.servers.len(), "server"), count(inspection.agents, "agent"));
    let mut findings = vec![finding(
        "database",
        !inspection.servers.is_empty(),
        format!("{location} takes writes, and has {servers} and {agents}."),
        format!("Start a server on it. For another cloud, {FIND_DATABASE}."),
    )];
    findings.push(storage(&inspection));
    findings.push(secret_key);
    findings.extend(inspection.delivery_troubles.iter().cloned().map(delivery));
    findings.extend(inspection.servers.iter().filter_map(absence));
    findings.extend(inspection.servers.iter().flat_map(workers));
    findings.extend(inspection.servers.iter().filter_map(provider));
    findings.extend(connections(&inspection));
    findings.extend(inspection.servers.iter().filter_map(clock));
    findings.extend(inspection.servers.iter().filter_map(|server| loopback(server, &inspection)));
    findings.extend(
        join_all(inspection.servers.iter().map(|server| reach(server, &trust, journal.now())))
            .await,
    );
    findings.extend(rotation(&authorities));
    findings.extend(limits::examine(&inspection));
    Ok(findings)
}

async fn secret_key(journal: &Journal) -> Result<Finding> {
    let (encryption, store) = (Encryption::of(journal).await?, journal.store());
    let problem = |found: String, remedy: &str| Ok(finding("secret key", false, found, remedy));
    if let Some(trouble) = encryption.trouble() {
        return problem(trouble, "Give every server the same key file in --secret-key.");
    }
    let Some(id) = encryption.key_id else {
        let found = "Secrets are stored in plain text. Servers encrypt them if given --secret-key.";
        let remedy = "This command was given a key. Start every server with it too.";
        return Ok(finding("secret key", store.keys().is_empty(), found.to_owned(), remedy));
    };
    if let plain @ 1.. = roost_store::encryption::count_unencrypted(store, &id).await? {
        let found = format!("{} not encrypted with the key {id}.", count_is(plain, "stored value"));
        return problem(
            found,
            "Stop any server of an earlier release. The master then encrypts them.",
        );
    }
    if encryption.has_old_copies {
        return problem(
            format!("The key {id} encrypts the secrets, but old copies are not erased yet."),
            "A running server tries every 10 minutes, and logs why it cannot. It needs free disk space.",
        );
    }
    Ok(finding("secret key", true, format!("The key {id} encrypts every secret."), ""))
}

fn storage(Inspection { storage_trouble, .. }: &Inspection) -> Finding {
    let found = storage_trouble.clone().unwrap_or_else(|| "Results can be stored.".to_owned());
    let remedy = "Free space on the database's disk, end what locks its tables, or shorten the \
                  result retention.";
    finding("storage", storage_trouble.is_none(), found, remedy)
}

/// One line for each worker that is failing, or else one for them all.
fn workers(InspectedServer { name, workers, .. }: &InspectedServer) -> Vec<Finding> {
    let failing = workers.iter().filter(|worker| worker.state == WorkerState::Failing);
    let mut findings = Vec::from_iter(failing.map(|it| {
        finding(
            "workers",
            false,
            format!("{} is failing on {name}. {}", it.name, it.summary),
            worker_remedy(it),
        )
    }));
    if findings.is_empty() && !workers.is_empty() {
        findings.push(finding(
            "workers",
            true,
            format!("{name} runs {}, and none is failing.", count(workers.len(), "worker")),
            "",
        ));
    }
    findings
}

fn worker_remedy(Worker { name, summary, .. }: &Worker) -> &'static str {
    if name == PROVIDER_CHECK && summary.contains("unknown authority") {
        return "Add the provider's certificate authority to the system's certificates on that \
                server's host, or name its file in the server's SSL_CERT_FILE. Then restart the server.";
    }
    "Mend the cause that it names. The server's log and its page have more."
}

/// A provider that a server cannot use is among its failing workers.
fn provider(InspectedServer { name, workers, .. }: &InspectedServer) -> Option<Finding> {
    let check =
        workers.iter().find(|it| it.name == PROVIDER_CHECK && it.state != WorkerState::Failing)?;
    let unknown = !has_checked(check);
    let news = match unknown {
        true => "It has not reported on the provider yet, so run this again in a minute.",
        false => check.summary.as_str(),
    };
    let found = format!("{name} has single sign-on. {news}");
    Some(Finding { about: "provider", found, remedy: None, unknown })
}

fn delivery(trouble: String) -> Finding {
    finding("delivery", false, trouble, "Mend or edit the destination, and send it a test.")
}

fn connections(inspection: &Inspection) -> Option<Finding> {
    let (limit, total) = (
        inspection.connection_limit?,
        inspection.servers.iter().map(|it| it.connection_cap).sum::<u32>(),
    );
    let found = format!("The servers may open {total} together, and the database allows {limit}.");
    let remedy = format!(
        "Run `ALTER SYSTEM SET max_connections = {}` and restart PostgreSQL, or lower each server's --max-connections.",
        total + SPARE_CONNECTIONS
    );
    Some(finding("connections", total <= limit, found, remedy))
}

fn absence(
    InspectedServer { name, host, clock_offset_ms, silent_since, .. }: &InspectedServer,
) -> Option<Finding> {
    let found = match silent_since {
        Some(last) => format!(
            "{name} is down or cut off from the database. Its last heartbeat was at {last}."
        ),
        None => format!("{name} is down, so its clock and its certificate were not examined."),
    };
    let remedy = format!(
        "Start it on the host {host}, or remove it. If it runs, repair its way to the database."
    );
    clock_offset_ms.is_none().then(|| finding("server", false, found, remedy))
}

fn clock(InspectedServer { name, host, clock_offset_ms, .. }: &InspectedServer) -> Option<Finding> {
    let is_well = Duration::from_millis(clock_offset_ms.as_ref()?.unsigned_abs()) < SKEW_WARNING;
    let relation = if is_well {
        "in step with".to_owned()
    } else {
        format!("{}, against", offset((*clock_offset_ms)?))
    };
    let remedy = format!("Run an NTP client on {host} and on the database's host.");
    Some(finding("clock", is_well, format!("{name}'s clock is {relation} the database's."), remedy))
}

fn loopback(
    InspectedServer { name, endpoint, .. }: &InspectedServer,
    inspection: &Inspection,
) -> Option<Finding> {
    let others = match (
        inspection.remote_agents,
        BTreeSet::from_iter(inspection.servers.iter().map(|it| &it.host)).len(),
    ) {
        _ if !endpoint.address.is_loopback() => return None,
        (0, ..=1) => return None,
        (0, hosts) => format!("the servers are on {hosts} hosts"),
        (agents, _) => format!("{} on other machines", count_is(agents, "agent")),
    };
    let remedy = format!("Start {name} with --bind 0.0.0.0 and an --address that agents can dial.");
    Some(finding(
        "endpoint",
        false,
        format!("{name} is at {}, but {others}.", endpoint.address),
        remedy,
    ))
}

/// Whether the endpoint resolves and, for a live server with TLS, how its certificate stands.
async fn reach(
    InspectedServer { name, endpoint, clock_offset_ms, .. }: &InspectedServer,
    trust: &Trust,
    now: Time,
) -> Finding {
    let at = endpoint.dialled();
    let resolves = matches!(timeout(PATIENCE, lookup_host(&at)).await, Ok(Ok(_)));
    if !resolves || !endpoint.is_secure() || clock_offset_ms.is_none() {
        let found = format!(
            "{name} is at {at}, which {}.",
            if resolves { "resolves" } else { "does not resolve" }
        );
        return finding(
            "endpoint",
            resolves,
            found,
            "Add the name to DNS, or edit the server's endpoint.",
        );
    }
    match timeout(PATIENCE, expiry(endpoint, trust)).await.context("no answer").flatten() {
        Ok(end) => {
            let found = format!("{name}'s certificate expires in {}.", span(end.since(now)));
            finding(
                "certificate",
                end.since(now) > EXPIRY_WARNING,
                found,
                "Replace the files; the server takes them up by itself.",
            )
        }
        Err(cause) => {
            let remedy = "Open the port, renew the certificate, or name its authority in SSL_CERT_FILE here and for agents.";
            finding("certificate", false, format!("No TLS with {name} at {at}: {cause}."), remedy)
        }
    }
}

async fn expiry(endpoint: &Endpoint, trust: &Trust) -> Result<Time> {
    let stream = trust
        .connect(endpoint.address.as_str(), TcpStream::connect(endpoint.dialled()).await?)
        .await?;
    let certificate = stream.get_ref().1.peer_certificates().and_then(|chain| chain.first());
    certificate.and_then(roost_tls::expiry).context("its certificate cannot be read")
}

/// How the rotation of the authority stands, if there has been one.
fn rotation(authorities: &Authorities) -> Option<Finding> {
    let Authorities { current, next, agents_behind, tokens_behind, .. } = authorities;
    let remedy = "`roost authority-rotation agents` says what each agent needs. Replace and revoke \
                  what `roost authority-rotation tokens` lists.";
    let is_well = *agents_behind == 0 && *tokens_behind == 0;
    (next.is_some() || current.since.is_some())
        .then(|| finding("authority", is_well, authorities.summary(), remedy))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provider_with_a_private_authority_has_a_remedy_of_its_own() {
        let checker = Worker {
            name: PROVIDER_CHECK.to_owned(),
            state: WorkerState::Failing,
            since: Time::from_millis(0),
            summary: "the certificate is from an unknown authority".to_owned(),
            essential: false,
            restarts: 0,
        };
        assert!(worker_remedy(&checker).contains("SSL_CERT_FILE"));
    }

    #[test]
    fn a_provider_is_not_ok_until_it_has_been_checked() {
        let verdict = |summary: &str| {
            let checker = Worker {
                name: PROVIDER_CHECK.to_owned(),
                state: WorkerState::Running,
                since: Time::from_millis(0),
                summary: summary.to_owned(),
                essential: false,
                restarts: 0,
            };
            let server = InspectedServer {
                name: "a".parse().unwrap(),
                endpoint: "a:7080/0".parse().unwrap(),
                host: "a".to_owned(),
                connection_cap: 12,
                most_agents: None,
                clock_offset_ms: Some(0),
                silent_since: None,
                workers: vec![checker],
            };
            provider(&server).unwrap().verdict()
        };
        assert_eq!(verdict("It has had nothing to do."), "unknown");
        assert_eq!(verdict("It read the endpoints and keys of https://id.example.com."), "ok");
    }
}
