//! Holds the limits on files, connections and ports against the size of the fleet.

use roost_cloud::inspection::Inspection;
use roost_model::words::{count, number};

use super::{Finding, finding};
use crate::process;

/// Open files that a server needs however few agents it has.
const SPARE_FILES: usize = 1_024;
/// It stays clear of Roost's own ports and of PostgreSQL's.
const WIDE_PORT_RANGE: &str = "10240 65535";
const PORT_RANGE: &str = "net.ipv4.ip_local_port_range";

/// What a host must bear once one server has failed.
#[derive(Debug, Clone, Copy)]
struct Demand {
    /// The agents of one server.
    share: usize,
    /// How many of them dial it at once.
    rush: usize,
    /// The agents of all the servers on this host.
    on_host: usize,
    /// The agents of one server that come from its own host, as a swarm's do, or all behind a proxy there.
    local: usize,
}

impl Demand {
    fn of(Inspection { servers, agents, remote_agents, .. }: &Inspection) -> Self {
        let (host, size) = (process::host_name(), servers.len().max(1));
        let here = servers.iter().filter(|server| server.host == host).count();
        let share = agents.div_ceil((size - 1).max(1));
        Self {
            share,
            rush: share / size,
            on_host: (share * here.max(1)).min(*agents),
            local: share.min(agents.saturating_sub(*remote_agents)),
        }
    }
}

pub(super) fn examine(inspection: &Inspection) -> Vec<Finding> {
    let demand = Demand::of(inspection);
    let read =
        |name: &str| std::fs::read_to_string(format!("/proc/sys/{}", name.replace('.', "/"))).ok();
    let mut findings = vec![open_files(demand.share)];
    findings.extend(inspection.servers.iter().filter_map(|server| {
        let most = server.most_agents.filter(|most| *most < demand.share)?;
        let (name, most, share) = (&server.name, count(most, "agent"), number(demand.share));
        let found = format!("The limit of {name} allows {most}, and it may have to hold {share}.");
        Some(finding("open files", false, found, more_files(demand.share)))
    }));
    findings.extend(kernel(demand, read));
    findings
}

/// An eighth more covers what a server keeps for its database and for people.
fn files_for(agents: usize) -> usize {
    agents + agents / 8 + SPARE_FILES
}

fn open_files(share: usize) -> Finding {
    let (limit, needed) = (process::open_files(), files_for(share));
    let found = format!(
        "This user may open {} on this host, and a server with {} needs {}.",
        number(limit),
        count(share, "agent"),
        number(needed)
    );
    finding("open files", limit >= needed, found, more_files(share))
}

fn more_files(share: usize) -> String {
    let ample = files_for(share).next_power_of_two();
    format!(
        "Run `sudo systemctl edit roost-server`, set LimitNOFILE={ample} under [Service], and restart it. \
         Without systemd, run `ulimit -n {ample}` as root before starting it."
    )
}

/// One line for each setting that is too low, or else one for them all. A setting that cannot be `read`, as that of
/// a module which is not loaded, limits nothing.
fn kernel(demand: Demand, read: impl Fn(&str) -> Option<String>) -> Vec<Finding> {
    let queue = demand.rush.min(process::BACKLOG as usize);
    let needs = [
        ("fs.nr_open", files_for(demand.share), "open files in one process"),
        ("fs.file-max", files_for(demand.on_host), "open files on this host"),
        ("net.core.somaxconn", queue, "connections waiting to be accepted"),
        ("net.ipv4.tcp_max_syn_backlog", queue, "connections being opened"),
        (PORT_RANGE, demand.local, "connections from this host to one server"),
        // A link that has closed is tracked for a while beside the one that replaces it.
        ("net.netfilter.nf_conntrack_max", 2 * demand.on_host, "tracked connections"),
    ];
    let mut findings = Vec::from_iter(needs.into_iter().filter_map(|(name, needed, what)| {
        let allowed = amount(&read(name)?).filter(|allowed| *allowed < needed)?;
        let found = format!("{name} allows {} {what}, and a failover needs {}.", number(allowed), number(needed));
        let value = match name {
            PORT_RANGE => WIDE_PORT_RANGE.to_owned(),
            _ => needed.next_power_of_two().to_string(),
        };
        let remedy = format!(
            "Run `echo '{name} = {value}' | sudo tee -a /etc/sysctl.d/90-roost.conf && sudo sysctl --system`, \
             and restart the server."
        );
        Some(finding("kernel", false, found, remedy))
    }));
    if findings.is_empty() {
        let found = "This host's limits on files, connections and ports suit the fleet.";
        findings.push(finding("kernel", true, found.to_owned(), ""));
    }
    findings
}

/// A setting's number, or the size of its range.
fn amount(setting: &str) -> Option<usize> {
    let mut numbers = setting.split_whitespace().map(str::parse::<usize>);
    let first = numbers.next()?.ok()?;
    match numbers.next() {
        Some(last) => Some(last.ok()?.checked_sub(first)? + 1),
        None => Some(first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remedies(agents: usize) -> Vec<String> {
        let read = |name: &str| match name {
            "net.core.somaxconn" => Some("128\n".to_owned()),
            "fs.nr_open" => Some("1048576\n".to_owned()),
            PORT_RANGE => Some("32768\t60999\n".to_owned()),
            _ => None,
        };
        let demand = Demand { share: agents, rush: agents, on_host: agents, local: agents };
        kernel(demand, read).into_iter().filter_map(|finding| finding.remedy).collect()
    }

    #[test]
    fn a_setting_is_a_problem_only_for_a_fleet_that_outgrows_it() {
        assert!(remedies(100).is_empty());
        let [queue, ports] = <[String; 2]>::try_from(remedies(30_000)).unwrap();
        assert!(queue.contains("net.core.somaxconn = 4096"), "{queue}");
        assert!(ports.contains("ip_local_port_range = 10240 65535"), "{ports}");
    }

    #[test]
    fn the_files_that_it_asks_for_are_enough() {
        for agents in [0, 1_000, 16_667, 100_000] {
            assert!(roost_api::most_agents(files_for(agents)) >= agents);
        }
    }
}
