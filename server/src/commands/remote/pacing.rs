//! `roost drain` and `roost rebalance`

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use roost_client::{Client, Method};

use roost_model::{
    DrainRequest, Event, EventKind, Outcome, Pace, PacePatch, Page, Progress, Rebalance, Server,
    ServerName,
};

use super::Verdict;
use super::change::{Changing, account, describe_mode};
use super::follow::{Follower, LOOK_INTERVAL};
use crate::flags::values::duration;

#[derive(Debug, clap::Args)]
pub struct DrainArgs {
    /// The server to drain
    #[arg(value_name = "SERVER")]
    name: ServerName,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    steering: Steering,
}

#[derive(Debug, clap::Args)]
pub struct Steering {
    /// How many agents move in a minute, also once they have begun; 0 is the usual pace
    #[arg(long, value_name = "N")]
    rate: Option<u32>,
    /// Pause the drain or rebalance that is under way
    #[arg(long, conflicts_with_all = ["resume", "cancel", "dry_run"])]
    pause: bool,
    /// Resume it
    #[arg(long, conflicts_with_all = ["cancel", "dry_run"])]
    resume: bool,
    /// Cancel it
    #[arg(long, conflicts_with_all = ["rate", "wait", "dry_run"])]
    cancel: bool,
    /// Show its progress until it is done; exits with 3 if it is cancelled
    #[arg(long)]
    wait: bool,
    /// Stop waiting after this long, and exit with 3; the moves go on
    #[arg(long, value_name = "TIME", requires = "wait", value_parser = duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    changing: Changing,
}

impl Steering {
    /// The change to the moves that are under way, unless a new one is asked for.
    fn patch(&self, is_running: bool) -> Option<PacePatch> {
        let paused = (self.pause || self.resume).then_some(self.pause);
        (paused.is_some() || is_running && !self.changing.dry_run)
            .then_some(PacePatch { per_minute: self.rate, paused })
    }

    /// Looks until a look has no `progress` or the time is up, and returns the last.
    async fn follow<T>(
        &self,
        what: &str,
        follower: &mut Follower,
        look: impl AsyncFn(&Client) -> roost_client::Result<T>,
        progress: fn(&T) -> Option<(Pace, &Progress)>,
    ) -> Result<T> {
        let style = ProgressStyle::with_template("[{bar:30}] {msg}")?.progress_chars("=> ");
        let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
        let (began, mut said) = (Instant::now(), String::new());
        loop {
            let seen = follower.ask(&look).await?;
            let is_in_time = self.timeout.is_none_or(|timeout| began.elapsed() < timeout);
            let Some((pace, progress)) = progress(&seen).filter(|_| is_in_time) else {
                return Ok(seen);
            };
            let news = format!("The {what} is {}.", account(pace, progress));
            // A log gets no bar, and a line for each step instead.
            if bar.is_hidden() && news != said {
                eprintln!("{news}");
            }
            bar.set_length(progress.total as u64);
            bar.set_position(progress.moved as u64);
            bar.set_message(news.clone());
            said = news;
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }
}

pub async fn drain(DrainArgs { name, reason, steering }: DrainArgs) -> Result<Verdict> {
    let (changing, route) = (&steering.changing, format!("servers/{name}/drain"));
    let client = changing.api.client()?;
    let mut follower = Follower::new(&client).await?;
    let before = client.server(name.as_str()).await?;
    // What is waited for has come about, so a script can be run again.
    if steering.wait && before.maintenance.is_some() && !changing.dry_run {
        return changing.api.show(&before, describe_mode).map(|()| Verdict::Good);
    }
    let answer = match steering.patch(before.drain.is_some()) {
        _ if steering.cancel => client.send(Method::DELETE, &route, &()).await?,
        Some(patch) => client.send(Method::PATCH, &route, &patch).await?,
        None => {
            let request = DrainRequest { reason, ..DrainRequest::default() };
            client.post(&changing.path(&route, steering.rate), &request).await?
        }
    };
    let Some(mut server) = changing.made::<Server>(answer)? else { return Ok(Verdict::Good) };
    if steering.wait {
        let look = async |client: &Client| client.server(name.as_str()).await;
        server = steering
            .follow("drain", &mut follower, look, |it| {
                it.drain.as_ref().map(|it| (it.pace, &it.progress))
            })
            .await?;
    }
    changing.api.show(&server, describe_mode)?;
    Ok(Verdict::good_if(!steering.wait || server.maintenance.is_some()))
}

pub async fn rebalance(steering: &Steering) -> Result<Verdict> {
    let (changing, api) = (&steering.changing, &steering.changing.api);
    let client = api.client()?;
    let mut follower = Follower::new(&client).await?;
    let cancelled_before = last_cancellation(&client).await?;
    let answer = match steering.patch(client.rebalance().await?.is_some()) {
        _ if steering.cancel => Some(client.send(Method::DELETE, "rebalance", &()).await?),
        Some(PacePatch { per_minute: None, paused: None }) => None,
        Some(patch) => {
            client.send::<Rebalance>(Method::PATCH, "rebalance", &patch).await.map(|_| None)?
        }
        None => Some(client.post(&changing.path("rebalance", steering.rate), &()).await?),
    };
    if let Some(answer) = answer {
        let Some(outcome) = changing.made::<Outcome>(answer)? else { return Ok(Verdict::Good) };
        if !steering.wait {
            return api.show(&outcome, |it| vec![it.summary.clone()]).map(|()| Verdict::Good);
        }
    }

    let running = if steering.wait {
        steering
            .follow("rebalance", &mut follower, Client::rebalance, |it| {
                it.as_ref().map(|it| (it.pace, &it.progress))
            })
            .await?
    } else {
        client.rebalance().await?
    };
    let is_cancelled = follower.ask(last_cancellation).await? > cancelled_before;
    api.show(&running, |running| {
        vec![match running {
            Some(it) => format!("The rebalance is {}.", account(it.pace, &it.progress)),
            None if is_cancelled => "The rebalance was cancelled.".to_owned(),
            None => "The rebalance is done.".to_owned(),
        }]
    })?;
    Ok(Verdict::good_if(!steering.wait || running.is_none() && !is_cancelled))
}

async fn last_cancellation(client: &Client) -> roost_client::Result<Option<i64>> {
    let path = format!("events?q=kind:{}&limit=1", EventKind::RebalanceCancelled);
    Ok(client.get::<Page<Event>>(&path).await?.items.first().map(|event| event.id))
}
