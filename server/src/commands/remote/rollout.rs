//! `roost rollout`, `rollouts` and `versions`

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use roost_client::{Client, Method};
use roost_model::words::one_line;
use roost_model::{
    NewRollout, Page, Rollout, RolloutPatch, RolloutServer, RolloutState, Server, ServerName,
    VersionCount,
};
use roost_state::rollouts::RESTART_NOW;

use super::Verdict;
use super::follow::{Follower, LOOK_INTERVAL};
use super::lists::Listing;
use super::output::{Api, or_dash, table};
use crate::flags::values::duration;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Which servers, in this order but the master last [default: all]
    #[arg(value_name = "SERVER", conflicts_with = "steering")]
    names: Vec<ServerName>,
    /// A shell command that restarts one server; {server} in it is the name, and {address} the address [default: you are told when to restart each]
    ///
    /// The command runs on this host, once for each server. The servers never run it. If it fails, the rollout is
    /// paused.
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["detach", "pause", "end"])]
    restart: Option<String>,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// How many agents move in a minute, in each drain [default: the servers' own pace]
    #[arg(long, value_name = "N")]
    rate: Option<u32>,
    /// Even if the other servers cannot carry a server's agents
    #[arg(long)]
    force: bool,
    /// Begin it, and do not follow it
    #[arg(long)]
    detach: bool,
    /// Stop following after this long, and exit with 3; the rollout stays as it is
    ///
    /// If a restart command is still running, its shell is killed. Programs that the shell has started may keep
    /// running.
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Pause the rollout that is under way
    #[arg(long, group = "steering")]
    pause: bool,
    /// Resume it, even in spite of its troubles; with --restart, also follow it
    ///
    /// It cannot go past a restarted server that is not running. Start that server, or end the rollout.
    ///
    /// Nor can it go past an agent that does not leave. Repair that agent's route to another server, or put the
    /// draining server into maintenance, which disconnects the agent.
    #[arg(long, group = "steering")]
    resume: bool,
    /// End it early, and bring the current server back
    ///
    /// If that server is not running, it stays in maintenance.
    #[arg(long, group = "steering")]
    end: bool,
    #[command(flatten)]
    api: Api,
}

impl Args {
    fn is_steered(&self) -> bool {
        self.pause || self.resume || self.end
    }

    fn is_followed(&self) -> bool {
        self.restart.is_some() || !(self.is_steered() || self.detach)
    }

    /// Refuses a flag that would have no effect, given the id of the rollout that is under way.
    fn check(&self, under_way: Option<i64>) -> Result<()> {
        ensure!(
            self.timeout.is_none() || self.is_followed(),
            "--timeout limits how long a rollout is followed, and this command does not follow it; leave it out"
        );
        let beginning = [
            ("--reason", self.reason.is_some()),
            ("--rate", self.rate.is_some()),
            ("--force", self.force),
            ("--detach", self.detach),
        ];
        let given = beginning.into_iter().find(|(_, is_given)| *is_given);
        if let Some((id, (flag, _))) = under_way.zip(given) {
            bail!(
                "rollout {id} is under way, and {flag} is only for beginning one; leave it out, or --end that rollout first"
            );
        }
        Ok(())
    }
}

pub async fn run(args: &Args) -> Result<Verdict> {
    let client = args.api.client()?;
    let mut follower = Follower::new(&client).await?;
    let latest: Page<Rollout> = client.get("rollouts?limit=1").await?;
    let under_way = latest.items.into_iter().find(|it| !it.state.is_over());
    args.check(under_way.as_ref().map(|it| it.id))?;
    let mut rollout = match under_way {
        _ if args.is_steered() => {
            steer(&client, under_way.context("no rollout is under way")?.id, args).await?
        }
        Some(rollout) if args.names.is_empty() => {
            eprintln!("Following rollout {}, which {} began.", rollout.id, rollout.by);
            rollout
        }
        _ => {
            let servers = Some(args.names.clone()).filter(|names| !names.is_empty());
            let new = NewRollout {
                servers,
                reason: args.reason.clone(),
                per_minute: args.rate,
                force: args.force,
            };
            client.post("rollouts", &new).await?
        }
    };
    let is_followed = args.is_followed();
    if is_followed {
        let limit = args.timeout.unwrap_or(Duration::MAX);
        match tokio::time::timeout(limit, follow(&mut follower, &mut rollout, args)).await {
            Ok(followed) => followed?,
            Err(_) => eprintln!("Time is up. The rollout stays as it is."),
        }
    }
    args.api.show(&rollout, report)?;
    Ok(Verdict::good_if(!is_followed || rollout.state == RolloutState::Done))
}

async fn steer(client: &Client, id: i64, args: &Args) -> roost_client::Result<Rollout> {
    if args.end {
        return client.post(&format!("rollouts/{id}/end"), &()).await;
    }
    set_paused(client, id, args.pause).await
}

async fn set_paused(client: &Client, id: i64, paused: bool) -> roost_client::Result<Rollout> {
    client
        .send(Method::PATCH, &format!("rollouts/{id}"), &RolloutPatch { paused: Some(paused) })
        .await
}

/// Tells of each step, and restarts each server that the rollout waits for, until it is over. Cancelling this
/// kills the shell of a restart that is under way.
async fn follow(follower: &mut Follower, rollout: &mut Rollout, args: &Args) -> Result<()> {
    let id = rollout.id;
    let path = format!("rollouts/{id}");
    // An answer can come from a server that is a moment behind, and must not cause a second restart.
    let mut restarted = BTreeSet::new();
    let mut said = String::new();
    while !rollout.state.is_over() {
        let news = progress(rollout);
        // With --restart, a reader who obeyed would restart the server twice.
        let news = match news.strip_suffix(RESTART_NOW) {
            Some(rest) if args.restart.is_some() => rest.trim_end(),
            _ => news.as_str(),
        };
        if said != news {
            news.clone_into(&mut said);
            eprintln!("{said}");
        }
        let due = rollout.current().filter(|_| rollout.waiting_for.is_some());
        if let Some((command, turn)) = args.restart.as_ref().zip(due)
            && restarted.insert((turn.server.clone(), turn.since))
        {
            let server =
                follower.ask(async |client| client.server(turn.server.as_str()).await).await?;
            if let Err(failure) = restart(command, &server).await {
                follower
                    .ask(async |client| set_paused(client, id, true).await)
                    .await
                    .with_context(|| format!("{failure:#}, and the rollout could not be paused"))?;
                return Err(failure.context(
                    "the rollout is paused; go on with --resume --restart COMMAND, or use --end",
                ));
            }
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
        *rollout = follower.ask(async |client| client.get(&path).await).await?;
    }
    Ok(())
}

/// Neither a server's name nor its address can hold a character that a shell would act on.
async fn restart(command: &str, Server { name, endpoint, .. }: &Server) -> Result<()> {
    let command =
        command.replace("{server}", name.as_str()).replace("{address}", endpoint.address.as_str());
    eprintln!("Restarting {name}.");
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.kill_on_drop(true);
    // Standard output is kept for the report, which a script may be reading.
    let status = shell.arg("-c").arg(command).stdout(std::io::stderr()).status().await;
    let status = status.context("cannot run /bin/sh")?;
    ensure!(status.success(), "the command that restarts {name} failed with {status}");
    Ok(())
}

/// A trouble can quote what a check found, which must not steer the terminal.
fn progress(Rollout { id, state, summary, troubles, .. }: &Rollout) -> String {
    let troubles: String = troubles.iter().map(|it| format!("\n  {}", one_line(it, 300))).collect();
    format!("Rollout {id}: {state}. {summary}{troubles}")
}

fn report(rollout: &Rollout) -> Vec<String> {
    let row = |it: &RolloutServer| {
        [
            it.server.to_string(),
            it.step.to_string(),
            it.version_before.clone(),
            or_dash(it.version_after.as_ref()),
        ]
    };
    let titles = ["server", "step", "version before", "version after"];
    vec![progress(rollout), String::new(), table(titles, rollout.servers.iter().map(row))]
}

pub async fn list(args: &Listing) -> Result<()> {
    args.show("rollouts", ["id", "began", "by", "state", "summary"], |it: &Rollout| {
        [
            it.id.to_string(),
            it.began_at.to_string(),
            it.by.clone(),
            it.state.to_string(),
            it.summary.clone(),
        ]
    })
    .await
}

pub async fn versions(args: &Listing) -> Result<()> {
    args.show("versions", ["version", "servers", "agents"], |it: &VersionCount| {
        [it.version.clone(), it.server_count.to_string(), it.agent_count.to_string()]
    })
    .await
}

#[cfg(test)]
mod tests {
    use clap::{Args as _, FromArgMatches};

    use super::*;

    #[test]
    fn a_flag_that_would_have_no_effect_is_refused() {
        let is_taken = |flags: &str, under_way| {
            let line = format!("rollout --server http://127.0.0.1:1 --token t {flags}");
            let command = Args::augment_args(clap::Command::new("rollout"));
            let matches = command.try_get_matches_from(line.split(' ')).unwrap();
            Args::from_arg_matches(&matches).unwrap().check(under_way).is_ok()
        };
        for flags in ["--reason why", "--rate 5", "--force", "--detach"] {
            assert!(is_taken(flags, None) && !is_taken(flags, Some(1)), "{flags}");
        }
        assert!(is_taken("--restart true --timeout 1s", Some(1)));
        assert!(!is_taken("--pause --timeout 1s", Some(1)));
    }
}
