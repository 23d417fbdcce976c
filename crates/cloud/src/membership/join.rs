//! Joins a cloud: waits out the previous holder of the name, then claims it.

use std::sync::Arc;

use roost_engine::liveness::LOOK_INTERVAL;
use roost_model::{EventKind, Maintenance, Problem, ServerName, Setting, VERSION, millis};
use roost_store::{
    AgentRow, Duty, HeartbeatLine, Incarnation, Life, Link, LinkEnd, PresenceLock, ServerRow, Store,
};
use tokio_util::sync::CancellationToken;

use super::{Expelled, Pulses, Vitals};
use crate::ledger::{Draft, Ledger, Subject, View};
use crate::links::{Enrolments, Hub};
use crate::{Cloud, Settings};

/// Why a server may not or cannot join.
#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    #[error(
        "a live server is already named {name}, at {at} on {host}; choose another --name, or stop that one"
    )]
    NameTaken { name: ServerName, at: String, host: String },
    #[error(
        "the cloud has a server named {known}, and letter case does not count; start this one as \
         {known} if it is that server, or choose another --name"
    )]
    NameAlike { known: ServerName },
    #[error(transparent)]
    Expelled(#[from] Expelled),
    #[error(transparent)]
    Refused(#[from] Problem),
    #[error(transparent)]
    Store(#[from] roost_store::Error),
}

/// A server that has joined, and what it found.
#[derive(Debug)]
pub struct Joined {
    pub cloud: Arc<Cloud>,
    /// It is the first server that this database has had.
    pub created: bool,
    /// How many servers the cloud has, with this one.
    pub size: usize,
}

impl Cloud {
    /// Joins the cloud in `store` and starts the background loops, which run until [`Cloud::stop`].
    pub async fn join(store: Store, settings: Settings) -> Result<Joined, JoinError> {
        let (enrolments, queue) = Enrolments::new();
        let cloud = Arc::new(Self {
            connection_limit: store.connection_limit().await?,
            pulses: Pulses::new(store.incarnation()),
            ledger: Ledger::load(store.clone()).await?,
            vitals: Vitals::new(),
            hub: Hub::default(),
            inbox: Default::default(),
            storage: Default::default(),
            unstored_alert: Default::default(),
            observations: Default::default(),
            contacts: Default::default(),
            sign_in_tries: Default::default(),
            halt: CancellationToken::new(),
            enrolments,
            settings,
        });
        admissible(&cloud.view(), &cloud.settings)?;
        crate::operations::check_settings(&cloud.settings.cloud)?;

        let (mut lock, mut line) = (PresenceLock::new(&store), HeartbeatLine::new(&store));
        lock.keep().await?;
        cloud.beat(&mut line).await?;
        cloud.spawn(|cloud| cloud.keep_present(lock));
        cloud.spawn(|cloud| cloud.keep_beating(line));
        cloud.spawn(|cloud| async move { cloud.ledger.follow().await });
        cloud.spawn(Self::keep_watch);
        cloud.spawn(Self::keep_to_primary);
        cloud.spawn(Self::keep_ending_frozen_backends);
        cloud.spawn(Self::keep_reporting_relapses);

        let created = cloud.claim_name().await.inspect_err(|_| cloud.halt.cancel())?;
        cloud.spawn(Self::keep_pulling);
        cloud.spawn(Self::keep_tending);
        cloud.spawn(Self::keep_house);
        cloud.spawn(Self::keep_steering);
        cloud.spawn(Self::keep_recording);
        cloud.spawn(Self::keep_proving);
        cloud.spawn(Self::keep_noting_refusals);
        cloud.spawn(Self::keep_closing_rebalances);
        cloud.spawn(Self::keep_drilling);
        cloud.spawn(Self::keep_storing);
        cloud.spawn(Self::keep_monitoring);
        cloud.spawn(Self::keep_alerting);
        cloud.spawn(Self::keep_dispatching);
        cloud.spawn(Self::keep_watch_for_emergencies);
        cloud.spawn(Self::keep_pinging);
        cloud.spawn(|cloud| cloud.keep_enrolling(queue));
        Ok(Joined { size: cloud.view().servers.len(), created, cloud })
    }

    /// Returns whether that created the cloud.
    async fn claim_name(&self) -> Result<bool, JoinError> {
        loop {
            self.outwait_predecessor().await?;
            let claim = self.change(|draft| {
                let taken = draft.view.servers.get(self.name()).is_some_and(ServerRow::is_alive);
                let claimed = admissible(&draft.view, &self.settings)
                    .map(|()| (!taken).then(|| self.claim(draft)));
                // In the same commit, so that this server is never master without its settings.
                if let Ok(Some(_)) = claimed {
                    draft.take_flags(&self.settings)?;
                }
                Ok(claimed)
            });
            if let Some(created) = claim.await?? {
                return Ok(created);
            }
        }
    }

    /// Waits until some server, perhaps this one, has judged the name's last holder dead. A heartbeat
    /// from the holder ends the wait the other way.
    async fn outwait_predecessor(&self) -> Result<(), JoinError> {
        let mut first_seen: Option<(Incarnation, i64)> = None;
        while let Some(holder) =
            self.view().servers.get(self.name()).filter(|holder| holder.is_alive())
        {
            match (first_seen, self.pulses.row(holder)) {
                (Some((incarnation, counter)), Some(row)) if incarnation == row.incarnation => {
                    if row.counter > counter && holder.life == Life::Up {
                        let (name, host) = (holder.name.clone(), holder.host.clone());
                        return Err(JoinError::NameTaken {
                            name,
                            at: holder.endpoint.authority(),
                            host,
                        });
                    }
                }
                (_, Some(row)) => {
                    tracing::info!(
                        "{} is on record as running; watching whether it still is",
                        holder.name
                    );
                    first_seen = Some((row.incarnation, row.counter));
                }
                (_, None) => {}
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
        Ok(())
    }

    fn claim(&self, draft: &mut Draft) -> bool {
        let Settings { name, group, weight, .. } = &self.settings;
        let created = draft.view.servers.is_empty() && draft.view.removed_servers.is_empty();
        let known = draft.view.servers.get(name).cloned();
        let mut row = ServerRow {
            name: name.clone(),
            endpoint: endpoint_at_start(&draft.view, &self.settings),
            started_endpoint: self.settings.endpoint.clone(),
            group_id: None,
            weight: *weight,
            capacity: self.settings.capacity.or(known.as_ref().and_then(|known| known.capacity)),
            duty: Duty::Normal,
            life: Life::Up,
            since: draft.now,
            incarnation: self.ledger.store().incarnation(),
            stint: draft.view.removed_servers.get(name).map_or(0, |removed| removed.stint + 1),
            settling: false,
            lease_ms: millis(self.settings.lease.length()),
            connection_cap: self.settings.connection_cap,
            version: VERSION.to_owned(),
            host: self.settings.host.clone(),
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
            let ServerRow { group_id, weight, duty, stint, settling, crashes, clock_steps, .. } =
                draft.revive(known);
            row =
                ServerRow { group_id, weight, duty, stint, settling, crashes, clock_steps, ..row };
        } else if let Some(group) = group {
            row.group_id = Some(draft.group_or_new(group));
            let group = draft.view.group_name(row.group_id).cloned();
            draft.note(Subject::Server(name), "group", None, group);
        }
        if self.settings.maintenance && row.duty == Duty::Normal {
            row.duty = Duty::Maintenance(Maintenance {
                by: name.to_string(),
                reason: Some("started with --maintenance".to_owned()),
                since: draft.now,
                expected_end: draft.now + draft.view.setting(Setting::MaintenanceLength),
            });
        }

        let how = if row.duty == Duty::Normal { "" } else { ", in maintenance" };
        draft.put_server(row);
        if known.is_some() {
            draft.event(EventKind::ServerStarted, format!("{name} started{how}."));
        } else {
            draft.replan();
            let deed = if created { "created" } else { "joined" };
            draft.event(EventKind::ServerJoined, format!("{name} {deed} the cloud{how}."));
        }
        created
    }
}

/// The flags' endpoint if they have changed since the last start, and otherwise the one on record.
fn endpoint_at_start(view: &View, settings: &Settings) -> roost_model::Endpoint {
    let unchanged = view
        .servers
        .get(&settings.name)
        .filter(|known| known.started_endpoint == settings.endpoint);
    unchanged.map_or(&settings.endpoint, |known| &known.endpoint).clone()
}

fn admissible(view: &View, settings: &Settings) -> Result<(), JoinError> {
    if let Some(expelled) = Expelled::by_removal(view, &settings.name).filter(|_| !settings.rejoin)
    {
        return Err(expelled.into());
    }
    if !view.servers.contains_key(&settings.name)
        && let Some(known) = view.servers.keys().find(|known| known.is_like(&settings.name))
    {
        return Err(JoinError::NameAlike { known: known.clone() });
    }
    Ok(view.check_endpoint(&settings.name, &endpoint_at_start(view, settings))?)
}

impl Draft<'_> {
    /// A server that was down, as it is once it runs again.
    pub(super) fn revive(&mut self, server: ServerRow) -> ServerRow {
        let crashed = matches!(server.life, Life::Down { crashed: true, .. });
        let settling = crashed && server.duty == Duty::Normal;
        ServerRow { life: Life::Up, settling, ..self.next_stint(server) }
    }

    /// Ends the links that a server lost when it stopped being normal, so that they do not come back to
    /// life with it.
    pub(crate) fn next_stint(&mut self, server: ServerRow) -> ServerRow {
        let end = Some(LinkEnd { at: server.since, stopped: false, stint: server.stint });
        let orphans: Vec<AgentRow> = self
            .view
            .links()
            .filter(|(_, link)| link.server == server.name && link.end.is_none())
            .map(|(agent, link)| AgentRow {
                link: Some(Link { end, ..link.clone() }),
                ..agent.clone()
            })
            .collect();
        orphans.into_iter().for_each(|agent| self.put_agent(agent));
        ServerRow { stint: server.stint + 1, ..server }
    }
}
