//! Whether a port takes a connection, and how soon.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use roost_model::{CheckSpec, CheckStatus, Observation};
use tokio::net::TcpStream;
use tokio::time::sleep;

use crate::deadline::Deadline;
use crate::findings::Findings;
use crate::resolve;

/// How long one of a name's addresses may stay silent before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

pub async fn probe(spec: &CheckSpec, deadline: Deadline) -> Result<Observation, String> {
    let target = &spec.target;
    let addresses =
        deadline.limit(&format!("resolving {target}"), resolve::addresses(target)).await??;
    let connected = deadline.limit(&format!("connecting to {target}"), connect(addresses)).await?;
    connected.map_err(|error| format!("cannot connect to {target}: {error}"))?;

    let mut findings = Findings::default();
    findings.say(CheckStatus::Ok, format!("connected to {target}"));
    findings.latency(deadline.elapsed(), spec);
    Ok(findings.conclude())
}

async fn connect(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let (mut untried, mut attempts) = (addresses.into_iter(), FuturesUnordered::new());
    let mut failure = io::Error::other("it has no address");
    loop {
        attempts.extend(untried.next().map(TcpStream::connect));
        tokio::select! {
            attempt = attempts.next() => match attempt {
                Some(Ok(stream)) => return Ok(stream),
                Some(Err(error)) => failure = error,
                None => return Err(failure),
            },
            () = sleep(HEAD_START), if untried.len() > 0 => {}
        }
    }
}
