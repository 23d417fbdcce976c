//! `roost ping` and `roost call`

mod display;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use roost_client::Client;
use roost_federation::{News, Tally};
use roost_model::{
    AgentName, AnswerStep, Audience, Instruction, NewCommand, Roundup, Verb, millis,
};
use tokio::time::{Instant, timeout_at};

use self::display::Display;
use crate::flags::federation::{Calling, HEADING};
use crate::flags::values::{Remote, duration};

/// Some answered, and some did not or had bad news.
const PARTIAL: u8 = 3;
/// A server ends its answer when the command expires, unless it is frozen.
const MARGIN: Duration = Duration::from_secs(5);

#[derive(Debug, clap::Args)]
pub struct CallArgs {
    /// What the agents are to do
    #[arg(ignore_case = true, value_parser = verb())]
    action: Verb,
    /// The check for run-check, or the server for failover-switch
    argument: Option<String>,
    #[command(flatten)]
    sending: Sending,
}

#[derive(Debug, clap::Args)]
pub struct Sending {
    #[command(flatten)]
    whom: Whom,
    /// How long agents have to answer, up to 10m [default: 30s for run-check, and otherwise 10s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Print one JSON document at the end
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    remote: Remote,
    /// A TOML file whose keys are these flags
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    calling: Calling,
    /// Use --server, although networks are configured
    #[arg(long, help_heading = HEADING)]
    local: bool,
}

#[derive(Debug, clap::Args)]
#[group(multiple = false)]
struct Whom {
    /// Every agent, or for run-check all that have the check. This is the default, except for an action that moves
    /// agents
    #[arg(long)]
    all: bool,
    /// The agents that a search finds, such as "group:east env=prod"
    #[arg(long, value_name = "SEARCH")]
    query: Option<String>,
    /// These agents
    ///
    /// Up to 100,000 can be named, here or in a file. Within one cloud, an unknown name makes the whole command
    /// fail.
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    agents: Vec<AgentName>,
    /// The agents in this file, one name a line
    #[arg(long, value_name = "FILE")]
    agents_file: Option<PathBuf>,
}

fn verb() -> impl TypedValueParser<Value = Verb> {
    PossibleValuesParser::new(Verb::ALL.iter().map(|verb| verb.as_str()))
        .try_map(|word| word.parse::<Verb>())
}

impl Whom {
    fn audience(self, instruction: &Instruction) -> Result<Audience> {
        Ok(match self {
            Self { query: Some(query), .. } => Audience::Query(query),
            Self { agents_file: Some(path), .. } => {
                names_in(&path).with_context(|| format!("in {}", path.display()))?
            }
            Self { agents, .. } if !agents.is_empty() => {
                Audience::Agents(agents.into_iter().collect())
            }
            Self { all, .. } => {
                ensure!(
                    all || !instruction.moves_agents(),
                    "that moves agents, so say which: --agents, --query or --all"
                );
                Audience::All
            }
        })
    }
}

fn names_in(path: &Path) -> Result<Audience> {
    let bytes = std::fs::read(path)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let lines = (1..).zip(text.lines().map(str::trim));
    let names = lines
        .filter(|(_, line)| !line.is_empty())
        .map(|(number, name): (usize, _)| name.parse().with_context(|| format!("line {number}")));
    Ok(Audience::Agents(names.collect::<Result<_>>()?))
}

pub async fn call(CallArgs { action, argument, sending }: CallArgs) -> Result<ExitCode> {
    send(action.with(argument.as_deref())?, sending).await
}

pub async fn send(instruction: Instruction, args: Sending) -> Result<ExitCode> {
    let to = args.whom.audience(&instruction)?;
    let command = NewCommand { id: None, instruction, to, timeout_ms: args.timeout.map(millis) };
    command.validate()?;

    let caller = if args.local { None } else { args.calling.connect().await? };
    let display = Display::new(args.json);
    let tell = |news: News| display.tell(news);
    let roundup = match &caller {
        Some(caller) => caller.call(caller.networks(), &command, &tell).await,
        None => in_one_cloud(&args.remote.client()?, &command, &tell).await?,
    };
    display.conclude(&roundup)?;

    ensure!(
        !roundup.replies.is_empty() || !roundup.missing.is_empty(),
        "the command matches no agent"
    );
    ensure!(!roundup.replies.is_empty(), "no agent answered");
    Ok(if roundup.is_flawless() { ExitCode::SUCCESS } else { PARTIAL.into() })
}

async fn in_one_cloud(
    server: &Client,
    command: &NewCommand,
    tell: &(dyn Fn(News) + Sync),
) -> Result<Roundup> {
    let mut tally = Tally::new(None, tell);
    let sent = server.send_command(command).await?;
    let (id, deadline) = (sent.summary.id, Instant::now() + command.timeout() + MARGIN);
    let mut answer = server.follow(&sent).await?;
    let failure = loop {
        match timeout_at(deadline, answer.progress()).await {
            Ok(AnswerStep::Done) => break None,
            Ok(AnswerStep::Interrupted(why)) => break Some(why),
            Ok(step) => tally.hear(0, None, step),
            Err(_) => break Some("The server has gone silent.".to_owned()),
        }
    };
    tally.close(0, failure.map(|why| format!("{why} Any other has the rest, at /commands/{id}.")));
    Ok(Tally::round_up(id, &command.to, vec![tally]))
}
