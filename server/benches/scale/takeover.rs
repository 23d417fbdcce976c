//! A new master after kill -9, beside an etcd lock and Zabbix's HA.

use std::time::{Duration, Instant};

use futures::future::join_all;
use roost_model::Mode;
use roost_testkit::{Port, Process, Sandbox, Server};
use tokio::time::sleep;

use crate::fleet::{new_cloud, tool, wait};
use crate::table::Goal::{AtMost, None};
use crate::table::{Table, quantile};
use crate::{Options, zabbix};

const ROUNDS: u32 = 5;
const PACE: Duration = Duration::from_millis(10);

pub async fn measure(options: &Options) {
    let table = Table { scenario: "takeover", agents: 0 };
    let [roost, etcd] = [roost(options).await, etcd(options).await].map(|all| quantile(&all, 0.5));
    table.figure("a new master, median", None, roost, "s");
    table.figure("a new holder of an etcd lock, median", None, etcd, "s");
    table.figure("the first, of the second", AtMost(50.0), 100.0 * roost / etcd, "%");
    table.figure("a new active node of Zabbix", None, zabbix::takeover(options).await, "s");
}

/// Puts each round's kill at another point between two heartbeats, or two renewals.
async fn stagger(round: u32, rounds: u32) {
    sleep(Duration::from_secs(1) + Duration::from_secs(1) * round / rounds).await;
}

async fn roost(options: &Options) -> Vec<f64> {
    let cloud = new_cloud(options).await;
    let mut servers = cloud.servers(["a", "b", "c"]).await;
    kill_masters(&mut servers, ROUNDS).await
}

/// How many seconds it took in each round until another server knew that it was master.
pub async fn kill_masters(servers: &mut [Server], rounds: u32) -> Vec<f64> {
    let mut times = Vec::new();
    for round in 0..rounds {
        stagger(round, rounds).await;
        let master = servers[0].api.master().await.unwrap().name.unwrap();
        servers.sort_by_key(|server| master.as_str() != server.name);
        let ((old, others), began) = (servers.split_first_mut().unwrap(), Instant::now());
        old.process.kill();
        let has_successor = async || join_all(others.iter().map(is_master)).await.contains(&true);
        wait("another knows that it is master", PACE, has_successor).await;
        times.push(began.elapsed().as_secs_f64());
        old.restart().await;
        for watcher in &*servers {
            watcher.sees(master.as_str(), Mode::Normal).await;
        }
    }
    times
}

async fn is_master(server: &Server) -> bool {
    server.api.status().await.unwrap().master.is_some_and(|name| name.as_str() == server.name)
}

/// One member at default settings, which has no quorum to wait for. It raises a TTL of 1 s to its least.
async fn etcd(options: &Options) -> Vec<f64> {
    let (sandbox, clients, peers) =
        (Sandbox::new(&options.binary), Port::reserve(), Port::reserve());
    let run = |program: &str, line: String| {
        let mut command = tool(program);
        command.args(line.split_whitespace()).current_dir(sandbox.path(""));
        Process::spawn(program, command)
    };
    let (url, peers) = (clients.url(), peers.url());
    let mut member = run(
        "etcd",
        format!(
            "--listen-client-urls {url} --advertise-client-urls {url} --listen-peer-urls {peers} \
             --initial-advertise-peer-urls {peers} --initial-cluster default={peers}"
        ),
    );
    wait("etcd listens", PACE, async || {
        assert!(!member.has_ended(), "install the Debian packages etcd-server and etcd-client");
        member.log().contains("ready to serve client requests")
    })
    .await;

    let contend = || run("etcdctl", format!("--endpoints {url} lock --ttl 1 master"));
    let holds = async |contender: &Process| {
        wait("the lock is taken", PACE, async || contender.output().contains("master/")).await;
    };
    let (mut holder, mut times) = (contend(), Vec::new());
    holds(&holder).await;
    for round in 0..ROUNDS {
        let next = contend();
        stagger(round, ROUNDS).await;
        assert_eq!(next.output(), "", "the lock was lost before the kill");
        let began = Instant::now();
        holder.kill();
        holds(&next).await;
        times.push(began.elapsed().as_secs_f64());
        holder = next;
    }
    times
}
