//! Claims a server's name.

use roost_engine::liveness::Lease;
use roost_model::{
    Endpoint, EventKind, GroupName, Maintenance, Problem, ServerName, Setting, SettingsPatch,
    SiteName, Time, VERSION, Weight, millis,
};

use crate::draft::{Draft, Subject};
use crate::failover::next_generation;
use crate::groups::group_or_new;
use crate::planning::replan;
use crate::rows::{Duty, Incarnation, Life, Removal, ServerRow};
use crate::servers::{check_endpoint, check_second_endpoint};
use crate::settings::{check_settings, take_flags};
use crate::state::State;

/// What a server says of itself as it starts.
#[derive(Debug, Clone)]
pub struct Joining {
    pub name: ServerName,
    pub endpoint: Endpoint,
    pub second_endpoint: Option<Endpoint>,
    /// The name of the machine.
    pub host: String,
    /// Its group and weight when it first joins; from then on they are the operators' to change.
    pub group: Option<GroupName>,
    pub weight: Weight,
    /// How many agents it can hold. Without it, the one on record stays.
    pub capacity: Option<u32>,
    /// How many agents its limit on open files allows.
    pub most_agents: u32,
    /// What to call this cloud among sites.
    pub site: Option<SiteName>,
    /// Start in maintenance.
    pub maintenance: bool,
    /// Join again although an administrator removed it.
    pub rejoin: bool,
    pub lease: Lease,
    pub connection_cap: u32,
    /// Those of the cloud's settings that it was given flags for.
    pub flags: SettingsPatch,
}

/// Why a server must not run.
#[derive(Debug, thiserror::Error)]
pub enum Expelled {
    #[error(
        "{by} removed {name} from this cloud at {at}; start it with --rejoin if it should join again"
    )]
    Removed { name: ServerName, by: String, at: Time },
    #[error("this process was judged dead, and another has since taken the name {0}")]
    Replaced(ServerName),
}

impl Expelled {
    pub fn by_removal(state: &State, name: &ServerName) -> Option<Self> {
        let Removal { by, at } = state.removed_servers.get(name)?.removed.clone()?;
        Some(Self::Removed { name: name.clone(), by, at })
    }
}

/// Refuses a server that may not join, whether or not another has its name.
pub fn check_admissible(state: &State, server: &Joining) -> Result<(), Problem> {
    if let Some(expelled) = Expelled::by_removal(state, &server.name).filter(|_| !server.rejoin) {
        return Err(Problem::conflict(expelled.to_string()));
    }
    if !state.servers.contains_key(&server.name)
        && let Some(known) = state.servers.keys().find(|known| known.is_like(&server.name))
    {
        return Err(Problem::conflict(format!(
            "the cloud has a server named {known}, and letter case does not count; start this one as \
             {known} if it is that server, or choose another --name"
        )));
    }
    check_endpoint(state, &server.name, &endpoint_at_start(state, server))?;
    if let Some(second) = &server.second_endpoint {
        if second.dialled() == server.endpoint.dialled() {
            return Err(Problem::conflict(format!(
                "--second-address {} is this server's first address; give another, or leave it out",
                second.dialled()
            )));
        }
        check_second_endpoint(state, &server.name, second)?;
    }
    check_settings(&server.flags)
}

/// Says whether that created the cloud, or `None` if a live server has the name.
pub fn join(
    draft: &mut Draft,
    server: &Joining,
    incarnation: Incarnation,
) -> Result<Option<bool>, Problem> {
    check_admissible(draft.state(), server)?;
    if draft.state().servers.get(&server.name).is_some_and(ServerRow::is_alive) {
        return Ok(None);
    }
    let created = claim_name(draft, server, incarnation)?;
    // In the same commit, so that this server is never master without its settings.
    take_flags(draft, server.site.as_ref(), &server.flags)?;
    Ok(Some(created))
}

fn claim_name(
    draft: &mut Draft,
    settings: &Joining,
    incarnation: Incarnation,
) -> Result<bool, Problem> {
    let Joining { name, group, weight, .. } = settings;
    let created = draft.state().servers.is_empty() && draft.state().removed_servers.is_empty();
    let known = draft.state().servers.get(name).cloned();
    let mut row = ServerRow {
        name: name.clone(),
        endpoint: endpoint_at_start(draft.state(), settings),
        started_endpoint: settings.endpoint.clone(),
        second_endpoint: settings.second_endpoint.clone(),
        group_id: None,
        weight: *weight,
        capacity: settings.capacity.or(known.as_ref().and_then(|known| known.capacity)),
        most_agents: Some(settings.most_agents),
        duty: Duty::Normal,
        life: Life::Up,
        since: draft.now,
        incarnation,
        generation: draft
            .state()
            .removed_servers
            .get(name)
            .map_or(0, |removed| removed.generation + 1),
        settling: false,
        lease_ms: millis(settings.lease.length()),
        connection_cap: settings.connection_cap,
        version: VERSION.to_owned(),
        host: settings.host.clone(),
        crashes: Vec::new(),
        clock_steps: Vec::new(),
        removed: None,
        window_began: known.as_ref().and_then(|known| known.window_began),
        rev: 0,
    };
    if let Some(known) = known.clone() {
        if known.endpoint != row.endpoint {
            draft.note(
                Subject::Server(name),
                "endpoint",
                Some(&known.endpoint),
                Some(&row.endpoint),
            );
        }
        if known.second_endpoint != row.second_endpoint {
            let [before, after] =
                [&known, &row].map(|it| it.second_endpoint.as_ref().map(Endpoint::dialled));
            draft.note(Subject::Server(name), "second address", before, after);
        }
        let ServerRow {
            group_id, weight, duty, generation, settling, crashes, clock_steps, ..
        } = revive(draft, known);
        row =
            ServerRow { group_id, weight, duty, generation, settling, crashes, clock_steps, ..row };
    } else if let Some(group) = group {
        row.group_id = Some(group_or_new(draft, group));
        let group = draft.state().group_name(row.group_id).cloned();
        draft.note(Subject::Server(name), "group", None, group);
    }
    if settings.maintenance && row.duty == Duty::Normal {
        row.duty = Duty::Maintenance(Maintenance {
            by: name.to_string(),
            reason: Some("started with --maintenance".to_owned()),
            since: draft.now,
            expected_end: draft.now + draft.state().setting(Setting::MaintenanceLength),
        });
    }

    let how = if row.duty == Duty::Normal { "" } else { ", in maintenance" };
    draft.put_server(row);
    if known.is_some() {
        draft.event(EventKind::ServerStarted, format!("{name} started{how}."));
    } else {
        replan(draft)?;
        let deed = if created { "created" } else { "joined" };
        draft.event(EventKind::ServerJoined, format!("{name} {deed} the cloud{how}."));
    }
    Ok(created)
}

/// The flags' endpoint if they have changed since the last start, and otherwise the one on record.
fn endpoint_at_start(state: &State, settings: &Joining) -> roost_model::Endpoint {
    let unchanged = state
        .servers
        .get(&settings.name)
        .filter(|known| known.started_endpoint == settings.endpoint);
    unchanged.map_or(&settings.endpoint, |known| &known.endpoint).clone()
}

/// A server that was down, as it is once it runs again.
pub fn revive(draft: &mut Draft, server: ServerRow) -> ServerRow {
    let crashed = matches!(server.life, Life::Down { crashed: true, .. });
    let settling = crashed && server.duty == Duty::Normal;
    ServerRow { life: Life::Up, settling, ..next_generation(draft, server) }
}
