//! Decides which incident each new alert belongs to.
//!
//! It looks at every condition, also at those that have yet to last long enough for an alert. So the first
//! alert of a storm knows of the others, and nothing has to wait to see whether more will come.
//!
//! An alert stays in its incident.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_engine::incidents::{Attribute, Census, Symptom, group, group_by_target, waves};
use roost_model::{
    AlertKind, AlertSubject, CheckKind, CheckName, CheckSpec, CheckStatus, ServerName, Time,
};
use url::Url;

use super::conditions::{Condition, Conditions, is_failed};
use super::shared::shared_monitors;
use crate::rows::{AgentRow, Link, ServerRow};
use crate::state::State;

/// The longest pause between symptoms that begin together. An idle agent is heard from every 5 s, so
/// those that are cut off in one instant are missed up to that far apart.
pub(crate) const TOGETHER: Duration = Duration::from_secs(6);
/// The same for a check is longer by its interval, up to this.
const LONGEST_INTERVAL: Duration = Duration::from_mins(5);
/// How far from the verdict on a server a change of master can be and still follow from it.
const TAKEOVER: Duration = Duration::from_mins(1);

/// Conditions that have one cause.
#[derive(Debug)]
pub struct Cluster<'a> {
    /// The alert that they follow from, if they are not their own cause.
    pub cause: Option<AlertSubject>,
    pub members: Vec<&'a AlertSubject>,
}

/// An agent's condition that nothing else explains.
struct Hit<'a, 's> {
    subject: &'a AlertSubject,
    agent: &'s AgentRow,
    began: Time,
    is_new: bool,
}

/// The clusters in which some condition `is_new`. A cause comes before what follows from it, and a small
/// cluster before a large one, so that no storm holds up a lone alert.
pub fn find_clusters<'a>(
    state: &State,
    conditions: &'a Conditions,
    is_new: impl Fn(&AlertSubject) -> bool,
    is_alert: impl Fn(&AlertSubject) -> bool,
) -> Vec<Cluster<'a>> {
    // Each kind is a cluster of its own, so a change of master does not announce the agents that are only failing over.
    let mut followers = BTreeMap::<(AlertSubject, AlertKind), Vec<_>>::new();
    let mut alike = BTreeMap::<(AlertKind, Option<&CheckName>), Vec<Hit>>::new();
    let mut clusters = Vec::new();
    let (monitors, mut of_monitors) = (Monitors::of(state), Vec::new());
    let mut of_servers = Vec::new();
    for (subject, condition) in conditions {
        let agent = subject.agent.as_ref().and_then(|name| state.agents.get(name)).map(|it| &**it);
        let cause = cause_of(state, conditions, subject, condition, agent);
        match (cause.filter(&is_alert), agent) {
            (Some(cause), _) => followers.entry((cause, subject.kind)).or_default().push(subject),
            (None, Some(agent)) => {
                let hit = Hit { subject, agent, began: condition.began, is_new: is_new(subject) };
                alike.entry((subject.kind, subject.check.as_ref())).or_default().push(hit);
            }
            (None, None) if subject.kind == AlertKind::ServerDown => {
                of_servers.push((subject, condition.began));
            }
            (None, None) => match subject.check.as_ref().and_then(|name| monitors.0.get(name)) {
                Some(monitor) if subject.agent.is_none() => {
                    let (began, attributes) = (condition.began, monitor.attributes());
                    let symptom = Symptom { began, attributes, is_new: is_new(subject) };
                    of_monitors.push((subject, monitor.interval, symptom));
                }
                _ => clusters.push(Cluster { cause: None, members: vec![subject] }),
            },
        }
    }
    clusters.extend(waves(&mut of_servers, TOGETHER, |(_, began)| *began).map(|wave| Cluster {
        cause: None,
        members: wave.iter().map(|(subject, _)| *subject).collect(),
    }));
    let slowest = of_monitors.iter().map(|(_, interval, _)| *interval).max().unwrap_or_default();
    let symptoms = Vec::from_iter(of_monitors.iter().map(|(_, _, symptom)| symptom.clone()));
    for set in group_by_target(&symptoms, TOGETHER + slowest.min(LONGEST_INTERVAL), &monitors) {
        let members = set.into_iter().map(|place| of_monitors[place].0).collect();
        clusters.push(Cluster { cause: None, members });
    }
    for ((_, check), mut hits) in alike {
        let interval =
            check.and_then(|name| state.check(name).ok()).map(|it| it.fields.spec.interval());
        let gap = state.agents.slowdown().of(TOGETHER)
            + interval.unwrap_or_default().min(LONGEST_INTERVAL);
        // Most trouble is old, and its agents' attributes are not worth gathering.
        let has_news = |wave: &&[Hit]| wave.iter().any(|hit| hit.is_new);
        for wave in waves(&mut hits, gap, |hit| hit.began).filter(has_news) {
            let symptoms = Vec::from_iter(wave.iter().map(|hit| Symptom {
                began: hit.began,
                attributes: attributes_of(state, hit.agent),
                is_new: hit.is_new,
            }));
            for set in group(&symptoms, gap, state) {
                let members = set.into_iter().map(|place| wave[place].subject).collect();
                clusters.push(Cluster { cause: None, members });
            }
        }
    }
    clusters.extend(
        followers.into_iter().map(|((cause, _), members)| Cluster { cause: Some(cause), members }),
    );
    clusters.retain(|cluster| cluster.members.iter().any(|subject| is_new(subject)));
    clusters.sort_by_key(|cluster| (cluster.cause.is_some(), cluster.members.len()));
    clusters
}

/// The subject whose trouble would explain this condition.
fn cause_of(
    state: &State,
    conditions: &Conditions,
    subject: &AlertSubject,
    condition: &Condition,
    agent: Option<&AgentRow>,
) -> Option<AlertSubject> {
    let dead = || state.servers.values().filter(|server| is_failed(server));
    let storage = || {
        let storage = AlertSubject::of(AlertKind::StorageFailing);
        conditions.get(&storage).filter(|it| it.severity == CheckStatus::Critical).map(|_| storage)
    };
    match subject.kind {
        AlertKind::AgentDown => server_to_blame(agent?.link.as_ref()?).map(server_down),
        AlertKind::GroupUnserved => {
            let group = state.group(subject.group.as_ref()?).ok()?.id;
            let last =
                dead().filter(|server| server.group_id == Some(group)).max_by_key(|it| it.since);
            last.map(|server| server_down(&server.name))
        }
        AlertKind::MasterChanged => {
            // After the loss of every server, the verdict and the takeover come long after the death.
            let noticed =
                |server: &ServerRow| server.crashes.iter().copied().fold(server.since, Time::max);
            let distance = |server: &&ServerRow| apart(noticed(server), condition.began);
            let last = dead().min_by_key(distance).filter(|server| distance(server) <= TAKEOVER);
            last.map(|server| server_down(&server.name))
        }
        AlertKind::Check if state.connection(agent?).is_none() => Some(AlertSubject {
            agent: subject.agent.clone(),
            ..AlertSubject::of(AlertKind::AgentDown)
        }),
        AlertKind::ResultsDropped => storage(),
        _ => None,
    }
}

/// A link with an end was lost while its server still ran. If it had only just been made in a failover, as when a
/// data centre loses its servers a moment before its other hosts, the cause is that of the failover.
fn server_to_blame(link: &Link) -> Option<&ServerName> {
    let Some(end) = link.end else { return Some(&link.server) };
    let last_heard = end.silence.map(|it| it.heard_at).or(end.closed_at).unwrap_or(end.at);
    let (fled, _) = link.fled.as_ref()?;
    (last_heard.since(link.since) <= TOGETHER).then_some(fled)
}

fn server_down(server: &ServerName) -> AlertSubject {
    AlertSubject { server: Some(server.clone()), ..AlertSubject::of(AlertKind::ServerDown) }
}

pub fn apart(one: Time, other: Time) -> Duration {
    one.since(other).max(other.since(one))
}

pub fn attributes_of<'a>(state: &'a State, agent: &'a AgentRow) -> Vec<Attribute<'a>> {
    let labels = agent.labels.iter().map(|(key, value)| Attribute::Label(key.as_str(), value));
    labels
        .chain(state.group_name(agent.group_id).map(|name| Attribute::Group(name.as_str())))
        .collect()
}

impl Census for State {
    fn size(&self) -> usize {
        self.agents.len()
    }

    fn count(&self, attribute: Attribute) -> usize {
        match attribute {
            Attribute::Label(key, value) => self.agents.count_with_label(key, value),
            Attribute::Group(name) => {
                let group = self.groups.values().find(|group| group.name == name);
                group.map_or(0, |group| self.agents.count_in_group(group.id))
            }
        }
    }
}

/// The host that a check probes, if its kind has one.
pub fn probed_host(spec: &CheckSpec) -> Option<String> {
    match spec.kind {
        CheckKind::Http => Url::parse(&spec.target).ok()?.host_str().map(str::to_owned),
        CheckKind::Tcp => spec.target.rsplit_once(':').map(|(host, _)| host.to_lowercase()),
        CheckKind::Plugin | CheckKind::Host => None,
    }
}

struct Monitor {
    host: Option<String>,
    interval: Duration,
}

impl Monitor {
    fn attributes(&self) -> Vec<Attribute<'_>> {
        self.host.iter().map(|host| Attribute::Label("host", host)).collect()
    }
}

/// The monitors that only this site probes. Sites agree on an incident for each of the others.
struct Monitors<'a>(BTreeMap<&'a CheckName, Monitor>);

impl<'a> Monitors<'a> {
    fn of(state: &'a State) -> Self {
        let (shared, mut own) = (shared_monitors(state), BTreeMap::new());
        for check in state.checks.values().filter(|it| state.probes(it) && !shared.contains(&it.id))
        {
            let spec = &check.fields.spec;
            own.insert(
                &check.fields.name,
                Monitor { host: probed_host(spec), interval: spec.interval() },
            );
        }
        Self(own)
    }
}

impl Census for Monitors<'_> {
    fn size(&self) -> usize {
        self.0.len()
    }

    fn count(&self, attribute: Attribute) -> usize {
        self.0.values().filter(|monitor| monitor.attributes().contains(&attribute)).count()
    }
}
