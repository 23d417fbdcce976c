//! The agent's command line, which `roost` and `roost-agent` share.

mod failover;
mod leave;
mod values;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use roost_model::{AgentName, Endpoint, LabelKey, Secret};
use roost_process::{secret, stop_signal};

use self::values::{folder, server_url, size};
pub use self::values::{label, labels};
use crate::{Config, Error};

/// The exit code of an agent that is out of its cloud for good, after which its unit does not restart it.
const GONE_FOR_GOOD: u8 = 78;

/// What a program exits with after this error.
pub fn exit_code(error: &anyhow::Error) -> ExitCode {
    match error.downcast_ref::<Error>() {
        Some(Error::Left | Error::Revoked { .. }) => ExitCode::from(GONE_FOR_GOOD),
        _ => ExitCode::FAILURE,
    }
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The unique name to enrol under; once enrolled, the agent keeps that name
    ///
    /// Letter case does not count, so DB-1 cannot enrol beside db-1. To rename an agent, delete its identity.json,
    /// start it with the new name and a token, and remove the old agent.
    #[arg(long)]
    name: AgentName,
    #[command(flatten)]
    flags: AgentFlags,
}

// What an agent and a swarm are both given.
#[derive(Debug, clap::Args)]
pub struct AgentFlags {
    /// A server to enrol through, such as http://east-1:7080; repeat the flag for more
    ///
    /// It can be any server, even one in maintenance. Once enrolled, the agent dials it only if no server on its
    /// failover list answers.
    #[arg(long = "server", value_name = "URL", value_delimiter = ',', value_parser = server_url)]
    servers: Vec<Endpoint>,
    /// An HTTP proxy to reach servers through: http://USER:PASSWORD@HOST:PORT; empty text is none [default: from HTTPS_PROXY, HTTP_PROXY or ALL_PROXY]
    ///
    /// Without this flag, `HTTPS_PROXY` applies to https:// servers, `HTTP_PROXY` to http:// servers, and
    /// `ALL_PROXY` otherwise, in upper or lower case. `NO_PROXY` lists the domains, addresses and networks that are
    /// reached directly, with or without the flag. A loopback address is never sent to a proxy on another host.
    ///
    /// The proxy's URL must begin with http://. A variable that names another kind of proxy is ignored with a
    /// warning. In a password, write / as %2F, ? as %3F, # as %23 and % as %25.
    #[arg(long, value_name = "URL", value_parser = secret)]
    proxy: Option<Secret>,
    /// An agent token, which is needed only to enrol
    #[arg(long, value_parser = secret)]
    token: Option<Secret>,
    /// Where its identity, failover list and spool are kept
    #[arg(long, value_name = "DIR", default_value = "data")]
    data_dir: PathBuf,
    /// A label; repeat the flag for more
    ///
    /// The agent reports its labels at each start. In the --config file they are a table: label = { role = "web" }.
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = label)]
    labels: Vec<(LabelKey, String)>,
    /// A directory whose plugins it may run; repeat the flag for more [default: none]
    ///
    /// An operator can pass any arguments to any program in that directory, so put only programs there for which
    /// that is safe.
    #[arg(long = "plugin-dir", value_name = "DIR", value_parser = folder)]
    plugin_dirs: Vec<PathBuf>,
    /// The most disk space that its spool may take; beyond that, the oldest results are dropped
    ///
    /// Each result counts as four times its size, to allow for the file's overhead, so the default holds about
    /// 90,000 typical results. The overview reports dropped results for a day. A size under 1 MiB limits the
    /// results, but not the file.
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = size)]
    spool_size: u64,
    /// A TOML file whose keys are these flags
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

// The commands that act on the agent in a data directory of this host.
#[derive(Debug, clap::Subcommand)]
pub enum LocalCommand {
    /// Show or steer the agent that runs in a data directory
    Failover(failover::Args),
    /// Take the agent of a data directory out of its cloud for good, whether or not it is running
    ///
    /// This needs no token. It first delivers the agent's spool. If that takes more than 15 s, the command fails
    /// and the agent stays enrolled; run it again to continue. The agent's secret is then revoked, and its name is
    /// free.
    ///
    /// The command is refused while another process is connected with the same identity, so a clone cannot remove
    /// its original.
    Leave(leave::Args),
}

impl Args {
    /// Runs the agent until the process is told to stop.
    pub async fn run(self) -> Result<()> {
        Ok(crate::run(self.flags.into_config(self.name)?, stop_signal()?).await?)
    }
}

impl AgentFlags {
    /// This also sets the proxy, which is one for the whole process.
    pub fn into_config(self, name: AgentName) -> Result<Config> {
        roost_probe::proxy::configure(self.proxy.as_ref()).context("--proxy")?;
        Ok(Config {
            name,
            registration: self.servers.into(),
            token: self.token,
            labels: labels(self.labels)?,
            data_dir: self.data_dir,
            plugin_dirs: self.plugin_dirs.into(),
            spool_cap: self.spool_size,
            swarm: None,
        })
    }
}

impl LocalCommand {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Failover(args) => failover::run(args).await,
            Self::Leave(args) => leave::run(args).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unit_restarts_an_agent_unless_it_is_gone_for_good() {
        let unit = include_str!("../../../../deploy/roost-agent.service");
        assert!(unit.contains(&format!("\nRestartPreventExitStatus={GONE_FOR_GOOD}\n")));
        assert_eq!(exit_code(&Error::Left.into()), ExitCode::from(GONE_FOR_GOOD));
        assert_eq!(exit_code(&Error::NotEnrolled.into()), ExitCode::FAILURE);
    }
}
