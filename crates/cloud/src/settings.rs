//! How one server is set up.

use std::time::Duration;

use roost_engine::liveness::Lease;
use roost_model::{
    Address, Endpoint, GroupName, NetworkName, ServerName, SettingsPatch, SiteName, Weight,
};

#[derive(Debug, Clone)]
pub struct Settings {
    pub name: ServerName,
    pub endpoint: Endpoint,
    /// Further names by which browsers reach the console.
    pub console_hosts: Vec<Address>,
    /// The name of the machine.
    pub host: String,
    /// Its group and weight when it first joins; from then on they are the operators' to change.
    pub group: Option<GroupName>,
    pub weight: Weight,
    /// How many agents it can hold. Without it, the one on record stays.
    pub capacity: Option<u32>,
    /// What to call this cloud among sites.
    pub site: Option<SiteName>,
    /// Start in maintenance.
    pub maintenance: bool,
    /// Join again although an administrator removed it.
    pub rejoin: bool,
    pub lease: Lease,
    pub connection_cap: u32,
    /// The only network whose requests it answers; without one, whichever its broker serves.
    pub network: Option<NetworkName>,
    /// Its way to other sites.
    pub caller: Option<roost_federation::Caller>,
    /// Those of the cloud's settings that it was given flags for.
    pub cloud: SettingsPatch,
    pub timing: Timing,
}

/// How this server paces its own agents.
#[derive(Debug, Clone, Copy)]
pub struct Timing {
    /// Planned moves are spread over this long.
    pub move_wave: Duration,
    /// The most planned moves in a second.
    pub move_rate: u32,
    /// How often each agent tries the other servers on its list.
    pub proof_interval: Duration,
    /// How long it must stay up after a crash before its agents come home.
    pub steady: Duration,
}
