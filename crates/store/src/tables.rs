//! Which table and columns hold each record of `roost_state`.

use std::collections::BTreeSet;

use roost_model::replica::Replica;
use roost_model::*;
use roost_state::rows::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::column::{json_column, text_column};
use crate::error::Error;
use crate::sql::record;

record!(AgentRow in "agents" by "name":
    name secret_hash host_labels = "labels" token_labels operator_labels group_id membership ephemeral_ms
    failover_list version enrolled_at link past_boots clash facts rev; labels);
record!(AlertRow in "alerts" by "id":
    id subject severity summary flapping opened_at resolved_at acknowledged notified told
    agent_then incident output comments routing rev);
record!(AuthoredRow in "authored" by "id":
    id kind replica writer rev);
record!(AuthoritiesRow in "authority_rotation" by "id":
    id current = "in_use" next = "successor" retired rev);
record!(Blackout in "blackouts" by "began_at":
    began_at ended_at);
record!(CloudRow in "cloud" by "id":
    id revision last_event);
record!(CommandRow in "commands" by "id":
    id command number is_first instruction targets audience asked awaited sender broker at
    expires_at rev);
record!(CredentialRow in "credentials" by "secret_hash":
    secret_hash grants expires_at revoked rev);
record!(DrillRow in "drills" by "id":
    id receipt agents maintenance baseline began_rev ended_at rev);
record!(FailoverRow in "failovers" by "id":
    id at server generation = "stint" moves_since cause actor reason evidence epoch);
record!(FormerAgentRow in "former_agents" by "removed_at, name":
    removed_at name agent outage);
record!(GroupRow in "affinity_groups" by "id":
    id name query priority deleted rev);
record!(HeartbeatRow in "heartbeats" by "incarnation":
    incarnation counter at latency_us clock_offset_ms connections recent_results storage_trouble
    worker_trouble load = "server_load");
record!(IncidentRow in "incidents" by "id":
    id subject severity summary began_at opened_at resolved_at alert_count size agent_query peak
    told rev);
record!(LabelSearchesRow in "label_searches" by "id":
    id entries rev);
record!(LatestRow in "latest_results" by "agent, check_name":
    agent check_name stream seq at status output metrics stored_at failures worst flapping
    since);
record!(ModeChangeRow in "mode_changes" by "server, rev":
    server rev at mode planned);
record!(MonitorChangeRow in "monitor_changes" by "check_id, rev":
    check_id rev at owner previous_owner epoch status output);
record!(MonitorRow in "monitors" by "check_id":
    check_id check_rev owner epoch status output since confirmed worst flapping rev);
record!(MoveRow in "moves" by "rev, agent":
    rev agent at from_server from_generation = "from_stint" to_server cause gap_ms unknown_ms choice);
record!(NotificationRow in "notifications" by "rev, place":
    rev place lane receiver recipient rule alert notice delivery held cancelled queued_at
    attempts attempted_at attempted_by answer);
record!(PeerRow in "peers" by "name":
    name way site position servers set_aside rev);
record!(PlanningRow in "planning" by "id":
    id holder until rev);
record!(RebalanceRow in "rebalances" by "id":
    id started_by since pace agents rev);
record!(ReceiverFailureRow in "receiver_failures" by "receiver":
    receiver since cause retry_at);
record!(ReceiverRow in "receivers" by "id":
    id lane destination);
record!(RefusedAgentRow in "refused_agents" by "id":
    id name secret_hash reason detail address server labels version first_at last_at);
record!(ReplyRow in "replies" by "command, responder":
    command responder server at status output metrics facts);
record!(ResultRow in "results" by "agent, check_name, stream, seq":
    agent check_name stream seq at status output metrics stored_at);
record!(RevokedAgentRow in "revoked_agents" by "secret_hash":
    secret_hash name removal expiry rev);
record!(RolloutRow in "rollouts" by "id":
    id rollout memory ended_at rev);
record!(SecretRow in "secrets" by "name":
    name value previous changed_by changed_at rev);
record!(ServerRow in "servers" by "name":
    name endpoint started_endpoint group_id weight capacity duty life since incarnation generation = "stint"
    settling lease_ms connection_cap version host crashes clock_steps removed window_began
    second_endpoint most_agents rev);
record!(SettingRow in "settings" by "name":
    name value flag rev);
record!(SeverityChangeRow in "severity_changes" by "alert, rev":
    alert rev at was);
record!(StreamRow in "streams" by "agent, id":
    agent id first_seq last_seq mark dropped dropped_at heard_at);
record!(TermRow in "terms" by "epoch":
    epoch server cause began_at failover ending rev);
record!(WindowRunRow in "window_runs" by "name, began_at":
    name began_at ended_at query server);
record!(WriterRow in "writers" by "id":
    id rev);

json_column!(WorkerTrouble, ServerLoad);
text_column!(|hash: &Self| Ok::<_, Error>(String::from(*hash)), |text: &str| Self::try_from(text.to_owned()) => SecretHash);
json_column!(PeerWay, Vec<Endpoint>, Vec<SetAside>);

json_column!(Targets, Instruction, Vec<Metric>);

json_column!(Pace, BTreeSet<AgentName>, Drill, Vec<DrillAgent>, Maintenance, DeliveryLedger);

json_column!(Rollout, RolloutMemory);

json_column!(Link, Box<Clash>, Membership, Expiry, Vec<LabelsBySearch>);

json_column!(Acknowledgement, AgentThen, Transport, Vec<Told>);

json_column!(Routing, Vec<Comment>, IncidentPeak, Vec<IncidentTold>);

text_column!(write_with_kind, read_with_kind => AlertSubject, Notice);

json_column!(Duty, Life, StorageTrouble, TermEnding);

json_column!(Removal, AgentRow, Outage);

json_column!(Grant);

text_column! {
    |secret: &Self| Ok::<_, Error>(secret.expose().to_owned()), |text| Ok::<_, Error>(Self::from(text)) =>
    Secret
}

json_column!(Replica);

json_column!(AuthorityCertificate, Vec<RetiredAuthority>);

text_column!(|reason: &Self| Ok::<_, Error>(reason.to_string()), str::parse::<Self> => RefusalReason);

/// The kinds of alert that schema 7 lacks. Its servers run on during an upgrade, and stop following the
/// database at a `kind` that they cannot read, so these are stored under a key of their own.
const LATER_KINDS: &[&str] =
    &["storage_failing", "delivery_failing", "agents_vanished", "token_expiring"];

fn write_with_kind(value: &impl Serialize) -> serde_json::Result<String> {
    let mut json = serde_json::to_value(value)?;
    if LATER_KINDS.iter().any(|kind| json["kind"] == *kind) {
        json["later_kind"] = std::mem::replace(&mut json["kind"], "test".into());
    }
    Ok(json.to_string())
}

fn read_with_kind<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    let mut json: Value = serde_json::from_str(text)?;
    if let Some(kind) = json.get_mut("later_kind").map(Value::take) {
        json["kind"] = kind;
    }
    serde_json::from_value(json)
}
