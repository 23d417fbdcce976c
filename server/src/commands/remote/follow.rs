//! Keeps asking the cloud while a command waits. The server that it began with may be the one that dies.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use roost_client::{Client, Error};
use tokio::time::{sleep, timeout};

pub const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// A frozen server takes a connection and never answers.
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_mins(1);

/// The servers to ask, with the one that answered last in front.
pub struct Follower(VecDeque<Client>);

impl Follower {
    pub async fn new(client: &Client) -> Result<Self> {
        let others = client.status().await?.alternatives;
        let others = others.iter().filter_map(|other| client.at(&other.endpoint).ok());
        Ok(Self([client.clone()].into_iter().chain(others).collect()))
    }

    pub async fn ask<T>(&mut self, ask: impl AsyncFn(&Client) -> Result<T, Error>) -> Result<T> {
        let began = Instant::now();
        loop {
            let trouble = match timeout(ANSWER_WITHIN, ask(&self.0[0])).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(Error::Refused(problem))) if problem.status < 500 => {
                    return Err(problem.into());
                }
                Ok(Err(error)) => error.into(),
                Err(_) => anyhow!("the last one was silent"),
            };
            if began.elapsed() >= PATIENCE {
                return Err(trouble.context("no server has answered for a minute"));
            }
            self.0.rotate_left(1);
            sleep(LOOK_INTERVAL).await;
        }
    }
}
