//! Each kind of thing that people change, as fields that every viewer may read.

use std::collections::{BTreeMap, BTreeSet};

use roost_model::secrets::HIDDEN;
use roost_model::words::{count, exact_span, excerpt, list};
use roost_model::{AgentName, PeerName, Role, SecretName, SubjectKind, labels};
use serde::Serialize;
use serde_json::{Map, Value, json};
use url::Url;
use uuid::Uuid;

use crate::change::{AgentChange, Change};
use crate::rows::{CredentialRow, Grant, GroupIds, PeerWay, SecretHash, UserFields};
use crate::sites::value_in_words;
use crate::state::{Kind, NAME, Object, State, StoredCheck};

const LONGEST_VALUE: usize = 2_000;

/// What a change touches.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    Agent(&'a AgentName),
    Group(Uuid),
    Alert(Uuid),
    Object(Uuid),
    Credential(SecretHash),
    Peer(&'a PeerName),
    Secret(&'a SecretName),
}

pub struct Thing {
    pub kind: SubjectKind,
    pub noun: &'static str,
    pub name: String,
    /// Those that have a value.
    pub fields: BTreeMap<String, Field>,
}

pub struct Field {
    /// Only ever compared, since it can be a secret.
    pub value: Value,
    pub shown: String,
}

impl<'a> Key<'a> {
    pub fn all_of(change: &'a Change) -> Vec<Self> {
        let key = match change {
            Change::Objects(rows) => return rows.iter().map(|row| Self::Object(row.id)).collect(),
            // Nobody sets these: they follow from plans, links and alerts.
            Change::Agent(_, AgentChange::FailoverList(_) | AgentChange::Link(_))
            | Change::Incident(_)
            | Change::Monitor(_)
            | Change::Planning(_)
            | Change::Rollout(_)
            | Change::RemovalsForgotten(_)
            | Change::Writer(_) => return Vec::new(),
            // Their use cases note these in an operator's words, since servers make the same changes.
            Change::Server(_)
            | Change::Term(_)
            | Change::WholeAgent(_)
            | Change::AgentRemoved(_)
            | Change::Rebalance(_)
            | Change::Drill(_)
            | Change::LabelSearches(_)
            | Change::Authorities(_)
            | Change::Command(_)
            | Change::Setting(_) => return Vec::new(),
            Change::Agent(name, _) => Self::Agent(name),
            Change::Group(row) => Self::Group(row.id),
            Change::Alert(row) => Self::Alert(row.id),
            Change::Credential(row) => Self::Credential(row.secret_hash),
            Change::Peer(row) => Self::Peer(&row.name),
            Change::Secret(row) => Self::Secret(&row.name),
        };
        vec![key]
    }

    /// The thing as a state has it, unless it is missing there or private.
    pub fn look_up(self, state: &State) -> Option<Thing> {
        Some(match self {
            Self::Agent(name) => {
                let agent = state.agents.get(name)?;
                let thing = Thing::new(SubjectKind::Agent, "agent", name);
                let thing = thing.with("group", state.group_name(agent.group_id));
                agent
                    .labels
                    .iter()
                    .fold(thing, |it, (key, value)| it.with(&format!("label {key}"), value))
            }
            Self::Group(id) => {
                let group = state.groups.get(&id)?;
                let mut fields = fields_of(group);
                fields.retain(|field, _| !["id", NAME, "deleted", "rev"].contains(&field.as_str()));
                let thing = Thing::new(SubjectKind::Group, "group", &group.name);
                fields.iter().fold(thing, |it, (field, value)| it.with(field, value))
            }
            Self::Alert(id) => {
                let alert = state.alerts.get(&id)?;
                let by = alert.acknowledged.as_ref().map(|it| &it.by);
                Thing::other("alert", format!("“{}”", excerpt(&alert.summary, 200)))
                    .with("acknowledged by", by)
            }
            Self::Object(id) => match state.checks.get(&id) {
                Some(check) => of_check(state, check),
                None => of_object(state, state.authored.get(&id)?)?,
            },
            Self::Credential(hash) => of_credential(state, state.credentials.get(&hash)?)?,
            Self::Peer(name) => {
                let PeerWay { url, other_urls, token } = state.peers.get(name)?.way.as_ref()?;
                let origin =
                    |url: &String| Some(Url::parse(url).ok()?.origin().ascii_serialization());
                Thing::other("peer", name)
                    .with_shown("url", url, origin(url))
                    .with_shown(
                        "other urls",
                        other_urls,
                        Some(list(other_urls.iter().filter_map(origin))),
                    )
                    .with_shown("token", token.expose(), Some(HIDDEN.to_owned()))
            }
            // Each writing counts as a change, or the event would confirm a guess at the value.
            Self::Secret(name) => Thing::other("secret", name).with_shown(
                "value",
                state.secrets.get(name)?.rev,
                Some(HIDDEN.to_owned()),
            ),
        })
    }
}

impl Thing {
    fn new(kind: SubjectKind, noun: &'static str, name: impl ToString) -> Self {
        Self { kind, noun, name: name.to_string(), fields: BTreeMap::new() }
    }

    /// Servers of schema 7 stop at a kind of subject that they do not know, so the rest are the cloud's.
    fn other(noun: &'static str, name: impl ToString) -> Self {
        Self::new(SubjectKind::Cloud, noun, name)
    }

    /// What an event calls it: "web-01", "rule nights".
    pub fn subject(&self) -> String {
        match self.kind {
            SubjectKind::Cloud => format!("{} {}", self.noun, self.name).trim_end().to_owned(),
            _ => self.name.clone(),
        }
    }

    /// Adds a field that holds no secret.
    fn with(self, field: &str, value: impl Serialize) -> Self {
        let shown = plain(&json!(value));
        self.with_shown(field, value, shown)
    }

    fn with_shown(mut self, field: &str, value: impl Serialize, shown: Option<String>) -> Self {
        if let Some(shown) = shown.filter(|shown| !shown.is_empty()) {
            let shown = excerpt(&shown, LONGEST_VALUE);
            self.fields.insert(field.to_owned(), Field { value: json!(value), shown });
        }
        self
    }
}

fn fields_of(value: impl Serialize) -> Map<String, Value> {
    serde_json::from_value(json!(value)).unwrap_or_default()
}

fn plain(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.replace(char::is_control, " ")),
        other => Some(other.to_string()),
    }
}

fn of_check(state: &State, check: &StoredCheck) -> Thing {
    let spec = state.spec_of(check);
    let public = fields_of(spec.clone().shown_to(Role::Viewer));
    let thing = Thing::new(SubjectKind::Check, "check", &check.fields.name);
    fields_of(spec).iter().fold(thing, |thing, (field, value)| {
        // A form's words would cut a long text short.
        let shown = public.get(field).and_then(|it| match it {
            Value::Null | Value::String(_) => plain(it),
            _ => Some(labels::value(field, it)),
        });
        thing.with_shown(&labels::label(field).to_lowercase(), value, shown)
    })
}

fn of_object(state: &State, object: &Object) -> Option<Thing> {
    let traits = object.traits.as_ref().filter(|traits| !traits.is_private)?;
    let kind = Kind::named(&object.row.kind)?;
    let mut thing = Thing::other(traits.noun, object.name().unwrap_or_default());
    let mut values = object.values().as_object()?.clone();
    // A limited operator is stored as a viewer.
    values.extend(object.read::<UserFields>().map(|user| ("role".to_owned(), json!(user.role))));
    for (field, value) in &values {
        let shown = match (field.as_str(), value) {
            // The name, the noun and the actor stand in the event already.
            (NAME | "shelf" | "by", _) | (_, Value::Null) => None,
            // A user of the identity provider has no password.
            ("password_hash", Value::String(hash)) if hash.is_empty() => None,
            (_, Value::Array(items)) if items.is_empty() => None,
            ("to", Value::Array(addresses)) => Some(recipients(addresses)),
            _ => Some(value_in_words(state, kind, field, value)),
        };
        thing = thing.with_shown(&labels::label(field).to_lowercase(), value, shown);
    }
    Some(thing)
}

/// Viewers are not shown who gets mail: "2 recipients at example.com".
fn recipients(addresses: &[Value]) -> String {
    let domains = addresses.iter().filter_map(|it| Some(it.as_str()?.rsplit_once('@')?.1));
    format!("{} at {}", count(addresses.len(), "recipient"), list(BTreeSet::from_iter(domains)))
}

fn of_credential(state: &State, row: &CredentialRow) -> Option<Thing> {
    let names = |ids: Option<&GroupIds>| {
        ids.map(|ids| list(ids.iter().filter_map(|id| state.group_name(Some(*id)))))
    };
    let thing = match &row.grants {
        Grant::Token(token) => Thing::other("token", &token.name)
            .with("role", token.role)
            .with("groups", names(token.groups.as_ref()))
            .with("group", state.group_name(token.group_id))
            .with("labels", Some(&token.enrolment.labels).filter(|labels| !labels.is_empty()))
            .with("ephemeral", token.enrolment.ephemeral_ms.map(exact_span))
            .with("reclaims names", token.enrolment.reclaims_names.then_some(true)),
        Grant::Invitation(link) => {
            let name = match &link.name {
                Some(name) => name.to_string(),
                None => format!("a new {}", link.role),
            };
            Thing::other("one-time link", format!("for {name}"))
                .with("role", link.role)
                .with("groups", names(link.groups.as_ref()))
        }
        Grant::SignIn { .. } => return None,
    };
    Some(thing.with("expires at", row.expires_at))
}
