//! How one server is set up.

use std::sync::Arc;
use std::time::Duration;

use roost_model::{Address, NetworkName};
use roost_state::membership::Joining;

use crate::oidc::Provider;

#[derive(Debug, Clone)]
pub struct Settings {
    pub server: Joining,
    /// Further names by which browsers reach the console.
    pub console_hosts: Vec<Address>,
    /// The only network whose requests it answers; without one, whichever its broker serves.
    pub network: Option<NetworkName>,
    /// Its way to other sites.
    pub caller: Option<roost_federation::Caller>,
    pub timing: Timing,
    pub sign_in: SignInSettings,
}

/// How people sign in at this server. By default they use passwords.
#[derive(Debug, Clone, Default)]
pub struct SignInSettings {
    pub provider: Option<Arc<Provider>>,
    pub refuses_passwords: bool,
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
