//! What an agent does for each instruction. The failover ones take the same way as `roost failover`.

use std::sync::Arc;

use roost_model::words::{count, span};
use roost_model::{CheckName, CheckStatus, HostFacts, Instruction, Observation};
use tokio::sync::{mpsc, oneshot, watch};

use super::Request;
use crate::control::{Checked, Command, Order, try_all};
use crate::dial::Dialler;
use crate::{Listed, ServerList};

/// The parts of an agent that instructions act on.
#[derive(Debug, Clone)]
pub struct Executor {
    pub checks: mpsc::UnboundedSender<Request>,
    pub orders: mpsc::Sender<Command>,
    pub dialler: Arc<Dialler>,
    pub server_list: watch::Receiver<ServerList>,
}

impl Executor {
    pub(super) async fn carry_out(self, instruction: Instruction) -> Observation {
        let ok = |output| Observation::new(CheckStatus::Ok, output);
        match instruction {
            Instruction::Ping => ok("pong".to_owned()),
            Instruction::Facts => ok(describe_host(roost_probe::facts())),
            Instruction::RunCheck { check } => self.run_check(check).await,
            Instruction::FailoverList => ok(describe_list(&self.server_list.borrow())),
            Instruction::FailoverCheck => self.try_servers().await,
            Instruction::FailoverReset => self.order(Order::Reset).await,
            Instruction::FailoverSwitch { server } => {
                self.order(Order::Switch(server.to_string())).await
            }
            Instruction::Unknown => unknown("this agent is too old to know that command"),
        }
    }

    async fn run_check(&self, check: CheckName) -> Observation {
        let otherwise =
            format!("this agent does not have the check {check}, or is busy running it");
        let (reply, observed) = oneshot::channel();
        let _or_the_reply_is_dropped = self.checks.send(Request::RunNow(check, reply));
        observed.await.unwrap_or_else(|_| unknown(&otherwise))
    }

    async fn try_servers(&self) -> Observation {
        let list = self.server_list.borrow().list.clone();
        let checked = try_all(&self.dialler, list).await;
        let all_answer = checked.iter().all(|checked| checked.outcome.is_ok());
        let describe = |Checked { server, outcome }| match outcome {
            Ok(took) => format!("{server} ok, {}", span(took)),
            Err(why) => format!("{server} failed: {why}"),
        };
        Observation::new(
            if all_answer { CheckStatus::Ok } else { CheckStatus::Warning },
            checked.into_iter().map(describe).collect::<Vec<_>>().join("; "),
        )
    }

    async fn order(&self, order: Order) -> Observation {
        let (reply, outcome) = oneshot::channel();
        let _or_the_reply_is_dropped = self.orders.send(Command { order, reply }).await;
        match outcome.await {
            Ok(Ok(done)) => Observation::new(CheckStatus::Ok, done),
            Ok(Err(why)) => Observation::new(CheckStatus::Critical, why),
            Err(_) => unknown("this agent is stopping"),
        }
    }
}

fn unknown(why: &str) -> Observation {
    Observation::new(CheckStatus::Unknown, why)
}

fn describe_host(facts: &HostFacts) -> String {
    let HostFacts { host_name, os, kernel, architecture, .. } = facts;
    let (cpus, gib) =
        (count(facts.cpus as usize, "CPU"), facts.memory_bytes as f64 / 1024_f64.powi(3));
    format!("{host_name}: {os}, kernel {kernel}, {architecture}, {cpus}, {gib:.1} GiB")
}

/// "east-1, east-2 (pinned), west-1".
fn describe_list(ServerList { list, current, pinned }: &ServerList) -> String {
    let describe = |listed: &Listed| match &listed.name {
        name @ Some(_) if name == pinned => format!("{listed} (pinned)"),
        name @ Some(_) if name == current => format!("{listed} (current)"),
        _ => listed.to_string(),
    };
    list.iter().map(describe).collect::<Vec<_>>().join(", ")
}
