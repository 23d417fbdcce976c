//! A change from a peer is set aside, or merges into an object that every site reads alike.

use roost_engine::merge;
use roost_engine::merge::merge;
use roost_fuzz::{check, mutated_json};
use roost_model::replica::{Author, Replica};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Kind, State, vet};

/// An object as this site has it, and changes to it from a peer: a conflict, an echo, a deletion, an edit.
fn history(kind: &str, values: Value) -> (Replica, Vec<Value>) {
    let by = |number| Author { writer: Uuid::from_u128(number), site: Uuid::from_u128(number) };
    let set = |replica: &Replica, values, site| {
        merge::write(replica, serde_json::from_value(values).unwrap(), by(site))
    };
    let first = set(&Replica::default(), values, 1);
    let [ours, theirs] = [1, 2].map(|site| set(&first, json!({"name": format!("n{site}")}), site));
    let replicas = [merge(&ours, &theirs), ours.clone(), merge::delete(&first, by(2)), theirs];
    let change = |replica| json!({"id": Uuid::from_u128(9), "kind": kind, "replica": replica});
    (ours, replicas.map(change).into())
}

#[test]
fn fuzzed_changes_are_set_aside_or_merge_alike_everywhere() {
    let state = State::default();
    for (kind, values) in [
        ("user", json!({"name": "ops", "role": "viewer", "password_hash": "x", "disabled": false})),
        (
            "check",
            json!({"name": "db", "kind": "tcp", "target": "localhost:1", "interval_ms": 1000,
                "runs_on": "cloud", "group_id": null, "site_ids": []}),
        ),
    ] {
        let (ours, changes) = history(kind, values);
        changes.iter().for_each(|change| drop(vet(&state, change).unwrap()));
        check(1_500, mutated_json(changes), |change| {
            let Some(theirs) = vet(&state, &change).ok().filter(|c| c.kind == kind) else { return };
            let merged = merge(&ours, &theirs.replica);
            assert_eq!(merged, merge(&theirs.replica, &ours), "the order must not matter");
            assert_eq!(merged, merge(&merged, &theirs.replica), "nor must a repeat");

            let onward = json!({"id": theirs.id, "kind": kind, "replica": merged});
            assert_eq!(vet(&state, &onward).err(), None, "a third site takes it from here");
            let reading = merge::read(&merged);
            let traits = Kind::named(kind).unwrap().traits(&Value::Object(reading.values()));
            assert!(reading.deleted || traits.is_some_and(|traits| traits.travels));
        });
    }
}
