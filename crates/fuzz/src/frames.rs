//! Valid frames of the agent link, as they travel.

use serde_json::{Value, json};

const ID: &str = "0b9d6c1e-52f7-4a38-9c41-7d2e8f3a6b50";

/// An enrolment, a hello, and then what can follow on a link.
pub fn agent_frames() -> Vec<Value> {
    let failure = json!({"server": "b", "endpoint": endpoint(), "error": "connection refused"});
    let report = json!({"pinned": false, "unreachable": [failure]});
    let metrics = json!([{"name": "time", "value": 1.5, "unit": "ms"}]);
    let result = |seq| {
        json!({"seq": seq, "check": "web", "at": "2026-01-01T00:00:00Z", "status": "warning",
            "output": "slow", "metrics": metrics})
    };
    vec![
        json!({"type": "enrol", "protocol": 1, "token": "token", "agent": "odd", "secret": "secret",
            "version": "0.1.0", "labels": {"env": "test"}}),
        json!({"type": "hello", "protocol": 1, "agent": "odd", "secret": "secret", "cloud": ID,
            "server": null, "boot": ID, "number": 1, "version": "0.1.0", "labels": {"env": "test"},
            "purpose": {"type": "attach", "cause": "failover", "gap_ms": 20}, "report": report,
            "facts": {"host_name": "odd", "os": "Linux", "cpus": 2, "memory_bytes": 4096,
                "booted_at": "2026-01-01T00:00:00Z"}}),
        json!({"type": "delivery", "number": 1, "latest": [result(4)], "failures": {"web": 2},
            "streams": [{"id": 1, "first": 1, "last": 2, "oldest": 1},
                {"id": 2, "first": 3, "last": 4, "oldest": 3}],
            "results": [result(1), result(2)]}),
        json!({"type": "report", "pinned": true, "unreachable": [failure]}),
        json!({"type": "reply", "command": ID,
            "observation": {"status": "ok", "output": "fine", "metrics": metrics}}),
    ]
}

pub fn server_frames() -> Vec<Value> {
    let list = json!([{"name": "a", "endpoint": endpoint()}]);
    let spec = json!({"kind": "tcp", "target": "localhost:1", "interval_ms": 1000});
    vec![
        json!({"type": "welcome", "cloud": ID, "server": "a", "list": list}),
        json!({"type": "refused", "refusal": "closed", "message": "a is draining", "list": list}),
        json!({"type": "checks", "checks": [{"name": "web", "spec": spec}]}),
        json!({"type": "receipt", "number": 1, "marks": [[1, 2]]}),
        json!({"type": "move", "to": ["a", "b"], "cause": "drain"}),
    ]
}

fn endpoint() -> Value {
    json!({"address": "localhost", "port": 7080, "secure_port": 0})
}
