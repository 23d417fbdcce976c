//! Which action is allowed when. The API enforces this table, and the console reads it to say why a
//! button is disabled.
//!
//! An admin may do all that an operator may, and an operator all that a viewer may.
//!
//! ## Limited operators
//!
//! A user or a token can be an operator of some affinity groups, and a viewer elsewhere. A request that would change
//! anything outside those groups is refused as a whole with 403, and so is its preview. The console disables such
//! actions and says why, also for a drag, a selection or a rebalance that includes a member of another group.
//!
//! | Subject | Allowed | Refused |
//! |---|---|---|
//! | Servers | Maintenance, drains, drills, weights and capacities of their own servers | Changing an endpoint, which every agent dials; taking the last normal server out of service; handing the lease over |
//! | Rollouts | Those that name only their own servers | A rollout of every server |
//! | Membership | Drags, imports and undos between their own groups | Taking a member from another group or from none, and giving one away |
//! | Labels and pins | Those of their own agents | A label or an unpinning by which a rule would move the agent out of their groups |
//! | Groups | Narrowing or removing a rule; a rule whose `name:` lists their own agents | Any other rule, since it could later take others' agents; creating, renaming and deleting groups |
//! | Checks | Those whose query has a `group:` term with only their groups | Monitors, and saving a check that uses a named secret |
//! | Windows and silences | Those for their own servers, for their own alerts, or with such a `group:` term | Any other query |
//! | Alerts | Acknowledging and commenting on those whose `belongs_to` is one of their groups | Alerts of monitors and of the cloud itself |
//! | Commands | Those to their own agents | Switching an agent to another group's server; commands to other sites |
//! | Rebalancing | Moving their own agents | Pacing or cancelling a rebalance that moves others' agents |
//! | `roost apply` | A file that differs from the cloud only in the above | Any other file |
//!
//! Notification rules, named secrets, tests of destinations and the order of sites belong to the whole cloud. With
//! saved searches, destinations and other groups' checks, a limited operator has a viewer's rights.
//!
//! Groups are not isolated from each other. A label that a limited operator puts on their own agent decides which
//! checks run there and which notification rules find its alerts, including those of other teams. Only one drill or
//! rollout runs at a time, so theirs makes other teams wait until it is over, or until an operator of the whole cloud
//! ends it. When their server goes into maintenance, its agents, its monitors and the master's lease move to other
//! servers as usual.
//!
//! When their change needs a plan, only their own agents get new failover lists. The other agents keep their lists
//! until an operator of the whole cloud rebalances, or makes a change that needs a plan.
//!
//! - A change of a user's groups applies at once, also to their open console and to the tokens that they own.
//! - A right follows a group that is renamed, and ends with a group that is deleted. A new group of the same name grants nothing.
//! - A window, a silence or a rollout keeps the groups that its maker had when they saved or began it. If a server or an agent leaves those groups, the window no longer applies to it, and the rollout skips it unless its turn has begun.
//! - Sites share users but not groups. A limited operator is a viewer at another site until an admin there gives them groups of that site, which does not change their groups at other sites. Their windows and silences stay at the site where they were made.
//! - A server or a site of version 0.1.0 treats a limited operator as a viewer.
//!
//! ## What each role sees of a check
//!
//! | Part | Viewers, and every event | Operators and admins |
//! |---|---|---|
//! | A URL | The host, and the parts of the path that are short lower-case words | All of it |
//! | A plugin | The program | All of it |
//! | `body`, `username`, and ordinary headers such as `Accept` | `[hidden]` | All of it |
//! | `password`, and any other header | `[hidden]` | `[hidden]`, unless it refers to a named secret |
//!
//! If you send a definition back with `[hidden]` in it, the stored value is kept, unless the URL now names another
//! host.
//!
//! ## The least role for each right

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
