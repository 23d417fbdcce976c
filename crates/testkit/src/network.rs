//! Hosts on networks of their own, joined by a router: network namespaces, which any user may make.
//!
//! No route leads from them to the machine that runs the test. A test reaches in or out through a relay.

use std::net::Ipv4Addr;
use std::process::Command;

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::process::{Process, as_tool, run_within};
use crate::{Port, until};

const NOT_ALLOWED: &str = "this test needs network namespaces, and this machine does not allow them. Allow \
    unprivileged user namespaces (in a container: run it without seccomp and AppArmor), or leave these \
    tests out with `-- --skip networks::`";

/// The router, which forwards between all its hosts until it is given rules.
#[derive(Debug)]
pub struct Network {
    router: Host,
}

/// It is there until it is dropped.
#[derive(Debug)]
pub struct Host {
    pub address: Ipv4Addr,
    /// The process that holds its namespace.
    id: String,
    /// That process, and then its relays.
    processes: Mutex<Vec<Process>>,
    folder: TempDir,
}

impl Network {
    pub async fn new() -> Self {
        let trial = "ip link add name here type veth peer name there && nft add table ip trial";
        let tried = as_tool("unshare")
            .args(["--map-root-user", "--net", "sh", "-ec", trial])
            .output()
            .unwrap();
        assert!(
            tried.status.success(),
            "{NOT_ALLOWED}: {}",
            String::from_utf8_lossy(&tried.stderr)
        );

        let mut unshare = as_tool("unshare");
        unshare.arg("--map-root-user");
        let router = Host::start(unshare, Ipv4Addr::UNSPECIFIED).await;
        router.shell("echo 1 >/proc/sys/net/ipv4/ip_forward");
        Self { router }
    }

    /// A host alone on a /24 network, in which the router has the address that ends in 1.
    pub async fn host(&self, address: &str) -> Host {
        let mut unshare = as_tool("unshare");
        self.router.admit(&mut unshare);
        let host = Host::start(unshare, address.parse().unwrap()).await;
        let [a, b, c, _] = host.address.octets();
        let (gateway, id) = (Ipv4Addr::new(a, b, c, 1), &host.id);
        self.router.shell(&format!(
            "ip link add name to{id} type veth peer name eth0 netns {id}
             ip address add {gateway}/24 dev to{id}
             ip link set dev to{id} up"
        ));
        host.shell(&format!(
            "ip address add {address}/24 dev eth0
             ip link set dev eth0 up
             ip route add default via {gateway}"
        ));
        host
    }

    /// Replaces the router's rules, which are in the language of nftables. Each is for one hook.
    pub fn set_rules(&self, prerouting: &str, forward: &str, postrouting: &str) {
        self.router.shell(&format!(
            "nft -f - <<END
             flush ruleset
             table ip router {{
               chain before {{ type nat hook prerouting priority -100;\n{prerouting}\n}}
               chain through {{ type filter hook forward priority 0;\n{forward}\n}}
               chain after {{ type nat hook postrouting priority 100;\n{postrouting}\n}}
             }}\nEND"
        ));
    }

    /// Drops every packet between two networks, such as `10.1.0.0/16`.
    pub fn partition(&self, one: &str, other: &str) {
        let drop = |from, to| format!("ip saddr {from} ip daddr {to} drop\n");
        self.set_rules("", &(drop(one, other) + &drop(other, one)), "");
    }

    pub fn heal(&self) {
        self.set_rules("", "", "");
    }
}

impl Host {
    async fn start(mut unshare: Command, address: Ipv4Addr) -> Self {
        let script = r#"ip link set dev lo up && echo "held by $$" >&2 && exec setpriv --pdeathsig=KILL sleep infinity"#;
        unshare.args(["--net", "sh", "-c", script]);
        let holder = Process::spawn("a network namespace", unshare);
        let id = holder.logs("held by ").await;
        Self { address, id, processes: Mutex::new(vec![holder]), folder: TempDir::new().unwrap() }
    }

    /// Changes a command so that it runs on this host.
    pub fn admit(&self, command: &mut Command) {
        run_within(&self.id, "--net", command);
    }

    pub fn run(&self, label: &str, mut command: Command) -> Process {
        self.admit(&mut command);
        Process::spawn(label, command)
    }

    /// Lets the test reach the port of the same number on this host's loopback.
    pub async fn publish(&self, port: &Port) {
        let address = port.address().to_string();
        self.relay(&address, &address, true).await;
    }

    /// Has this host offer what listens on a port of the test's own loopback, under the same number.
    pub async fn offer(&self, port: u16) {
        self.relay(&format!("{}:{port}", self.address), &format!("127.0.0.1:{port}"), false).await;
    }

    /// Starts a real tinyproxy on port 8888. What it prints is its log.
    pub async fn tinyproxy(&self, user: &str, password: &str) -> Process {
        let settings = self.folder.path().join("tinyproxy.conf");
        let text = format!("Port 8888\nTimeout 600\nLogLevel Info\nBasicAuth {user} {password}\n");
        std::fs::write(&settings, text).unwrap();
        let mut command = as_tool("setpriv");
        command.args(["--pdeathsig=KILL", "tinyproxy", "-d", "-c"]).arg(settings);
        let proxy = self.run("tinyproxy", command);
        until("tinyproxy listens", || proxy.output(), |log| log.contains("Accepting connections"))
            .await;
        proxy
    }

    /// Two HAProxy processes that meet at a Unix socket, which belongs to no network.
    async fn relay(&self, from: &str, to: &str, is_inward: bool) {
        let socket = self.folder.path().join(from.replace(':', "-"));
        let middle = format!("unix@{}", socket.display());
        for (part, bind, server, is_inside) in
            [("far", &*middle, to, is_inward), ("near", from, &middle, !is_inward)]
        {
            let (settings, ready) = (
                socket.with_added_extension(part),
                socket.with_added_extension(format!("{part}.ready")),
            );
            let text = format!(
                "global\n maxconn 200\n nbthread 1\n\
                 defaults\n timeout connect 5s\n timeout client 1h\n timeout server 1h\n\
                 listen relay\n bind {bind}\n server next {server}\n\
                 frontend ready\n bind unix@{}\n",
                ready.display()
            );
            std::fs::write(&settings, text).unwrap();
            let mut command = as_tool("setpriv");
            command.args(["--pdeathsig=KILL", "haproxy", "-db", "-f"]).arg(settings);
            if is_inside {
                self.admit(&mut command);
            }
            self.processes.lock().push(Process::spawn("a relay", command));
            until("the relay listens", || ready.exists(), |is_there| *is_there).await;
        }
    }

    fn shell(&self, script: &str) {
        let mut shell = as_tool("sh");
        self.admit(shell.args(["-ec", script]));
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
