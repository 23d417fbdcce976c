//! Which action is allowed when. The API enforces this table, and the console reads it to say why a
//! button is disabled.
//!
//! An admin may do all that an operator may, and an operator all that a viewer may.

use crate::{Mode, Problem, Role, Server};

/// Something that a caller can ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Read,
    ChangeMode,
    EditServer,
    ChangeGroups,
    NameGroups,
    EditAgents,
    ChangeChecks,
    SendCommands,
    CallNetworks,
    ManageCallers,
    Acknowledge,
    ChangeRules,
    ChangeWindows,
    Rebalance,
    Drill,
    Rollout,
    HandOver,
    RemoveServer,
    RemoveAgents,
    AdmitAgents,
    PurgeEvents,
    ManageAccess,
    ManagePeers,
    RotateAuthority,
    OrderSites,
    ChangeSettings,
    ChangeSecrets,
    TestDestinations,
    ApplyConfiguration,
    ReadFeed,
}

impl Action {
    const fn rule(self) -> (Role, &'static str) {
        match self {
            Self::Read => (Role::Viewer, "Reading the cloud"),
            Self::ChangeMode => (Role::Operator, "Changing a server's mode"),
            Self::EditServer => (Role::Operator, "Changing a server"),
            Self::ChangeGroups => (Role::Operator, "Changing groups"),
            Self::NameGroups => (Role::Operator, "Creating, renaming or deleting a group"),
            Self::EditAgents => (Role::Operator, "Changing agents"),
            Self::ChangeChecks => (Role::Operator, "Changing checks"),
            Self::SendCommands => (Role::Operator, "Sending a command"),
            Self::CallNetworks => (Role::Operator, "Sending a command to other sites"),
            Self::ManageCallers => (Role::Admin, "Managing trusted callers"),
            Self::Acknowledge => (Role::Operator, "Acknowledging an alert"),
            Self::ChangeRules => (Role::Operator, "Changing notification rules"),
            Self::ChangeWindows => (Role::Operator, "Changing maintenance windows"),
            Self::Rebalance => (Role::Operator, "Rebalancing"),
            Self::Drill => (Role::Operator, "Running a drill"),
            Self::Rollout => (Role::Operator, "Running a rollout"),
            Self::HandOver => (Role::Operator, "Handing the lease over"),
            Self::RemoveServer => (Role::Admin, "Removing a server"),
            Self::RemoveAgents => (Role::Admin, "Removing agents"),
            Self::AdmitAgents => (Role::Admin, "Admitting agents"),
            Self::PurgeEvents => (Role::Admin, "Purging events"),
            Self::ManageAccess => (Role::Admin, "Managing users and tokens"),
            Self::ManagePeers => (Role::Admin, "Managing peers"),
            Self::RotateAuthority => (Role::Admin, "Rotating the certificate authority"),
            Self::OrderSites => (Role::Operator, "Ordering the sites"),
            Self::ChangeSettings => (Role::Admin, "Changing the cloud's settings"),
            Self::ChangeSecrets => (Role::Operator, "Changing secrets"),
            Self::TestDestinations => (Role::Operator, "Sending a test"),
            Self::ApplyConfiguration => (Role::Operator, "Applying a configuration"),
            Self::ReadFeed => (Role::Peer, "Reading the feed"),
        }
    }

    /// The least role that may do it.
    pub const fn role(self) -> Role {
        self.rule().0
    }

    /// It begins a sentence: "Changing checks".
    pub const fn doing(self) -> &'static str {
        self.rule().1
    }

    /// Whether an operator who is limited to some groups may ask for it. Such an action must work only through
    /// changes of the state, since those are what is then checked against the groups.
    pub const fn fits_in_a_group(self) -> bool {
        matches!(
            self,
            Self::ChangeMode
                | Self::EditServer
                | Self::ChangeGroups
                | Self::EditAgents
                | Self::ChangeChecks
                | Self::SendCommands
                | Self::Acknowledge
                | Self::ChangeWindows
                | Self::Rebalance
                | Self::Drill
                | Self::Rollout
                | Self::ApplyConfiguration
        )
    }

    /// Refuses a role that is too low. [`crate::Caller::permit`] also looks at a caller's groups.
    pub fn allow(self, role: Role) -> Result<(), Problem> {
        match self.rule() {
            _ if self == Self::ReadFeed && !matches!(role, Role::Peer | Role::Admin) => {
                Err(Problem::forbidden(format!(
                    "The feed holds password hashes, so it takes the peer or the admin role; yours is {role}."
                )))
            }
            (needed, _) if role >= needed => Ok(()),
            (needed, doing) => Err(Problem::forbidden(format!(
                "{doing} takes the {needed} role; yours is {role}."
            ))),
        }
    }
}

/// Whether a token of `role` may stay in a browser that anyone can walk up to.
pub fn leave_unattended(role: Role) -> Result<(), Problem> {
    if role == Role::Viewer {
        return Ok(());
    }
    Err(Problem::forbidden(format!(
        "A screen takes a token of the viewer role, which cannot change the cloud; this one's role is {role}."
    )))
}

/// Whether `server` may enter maintenance; `servers` is the whole cloud.
pub fn enter_maintenance(server: &Server, servers: &[Server]) -> Result<(), Problem> {
    if server.mode == Mode::Normal && !has_relief(server, servers) {
        return Err(Problem::needs_force(format!(
            "{} is the last normal server: in maintenance, it leaves every agent without a server.",
            server.name
        )));
    }
    Ok(())
}

/// Whether `server` may leave maintenance. One that is not running would be a `server_down` alert at once.
pub fn leave_maintenance(server: &Server, is_running: bool) -> Result<(), Problem> {
    if server.maintenance.is_some() && !is_running {
        return Err(Problem::needs_force(format!(
            "{} is not running, so outside maintenance it would raise a server_down alert. Start it, \
             and end the maintenance when it has joined.",
            server.name
        )));
    }
    Ok(())
}

/// Whether `server` may begin a drain; `servers` is the whole cloud.
pub fn drain(server: &Server, servers: &[Server]) -> Result<(), Problem> {
    let obstacle = match server.mode {
        Mode::Down => "is down, so it has no agents to move",
        Mode::Maintenance => "is already in maintenance",
        Mode::Normal if server.drain.is_some() => "is already draining",
        Mode::Normal if !has_relief(server, servers) => {
            "is the last normal server, so its agents have nowhere to go"
        }
        Mode::Normal => return Ok(()),
    };
    Err(Problem::conflict(format!("{} {obstacle}.", server.name)))
}

/// Whether `server` may be drilled; `servers` is the whole cloud. It takes what a drain does.
pub fn drill(server: &Server, servers: &[Server]) -> Result<(), Problem> {
    drain(server, servers)
}

/// Whether `server` may be removed; `servers` is the whole cloud.
pub fn remove_server(server: &Server, servers: &[Server]) -> Result<(), Problem> {
    let obstacle = match server.mode {
        Mode::Normal => "is normal. Put it into maintenance or stop it, then remove it",
        _ if servers.len() == 1 => "is the only server. Add another, then remove it",
        Mode::Maintenance | Mode::Down => return Ok(()),
    };
    Err(Problem::conflict(format!("{} {obstacle}.", server.name)))
}

fn has_relief(server: &Server, servers: &[Server]) -> bool {
    servers.iter().any(|other| other.name != server.name && other.accepts_agents())
}
