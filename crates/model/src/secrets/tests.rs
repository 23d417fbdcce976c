//! Secrets reach the probe whole, and nobody else.

use serde_json::{Value, from_value, json};

use super::*;
use crate::{CheckSpec, CheckStatus, Observation, Role};

fn spec(fields: Value) -> CheckSpec {
    from_value(fields).unwrap()
}

#[test]
fn a_value_stays_one_piece_of_text() {
    let value = Secret::from("a b&c='d'");
    let run = |fields| spec(fields).with_secrets(|_| Some(&value)).unwrap();
    let http =
        run(json!({"target": "http://x/?k=${secret:k}", "headers": {"A": "Bearer ${secret:k}"}}));
    assert_eq!(http.target, "http://x/?k=a%20b%26c%3D%27d%27");
    assert_eq!(http.headers.unwrap()["A"], "Bearer a b&c='d'");
    let plugin = run(json!({"kind": "plugin", "target": "check_x -p ${secret:k} -w 1"}));
    assert_eq!(shlex::split(&plugin.target).unwrap(), ["check_x", "-p", "a b&c='d'", "-w", "1"]);
}

#[test]
fn a_reference_that_cannot_be_filled_is_refused_with_its_field() {
    let fault = |fields| spec(fields).with_secrets(|_| None).unwrap_err().detail;
    assert!(fault(json!({"body": "${secret:db}"})).starts_with("body refers to the secret db"));
    assert!(fault(json!({"target": "http://x/${secret:db"})).contains("as ${secret:NAME}"));
}

#[test]
fn a_viewer_sees_where_a_check_goes_and_no_more() {
    for (target, shown) in [
        ("https://shop.example.com/api/v2/health", "https://shop.example.com/api/v2/health"),
        ("http://x:81/health?api_key=k#k", "http://x:81/health?[hidden]"),
        ("http://x/hooks/T01/Zk9q", "http://x/hooks/[hidden]/[hidden]"),
        ("check_mysql -u ops -p hunter2", "check_mysql [hidden]"),
        ("db.example.com:5432", "db.example.com:5432"),
    ] {
        assert_eq!([hide_in_target(target), hide_in_target(shown)], [shown; 2]);
    }
}

#[test]
fn what_was_hidden_is_kept_unless_the_host_changes() {
    let stored = spec(json!({
        "target": "https://x/?k=1", "username": "ops", "password": "hunter2",
        "headers": {"Accept": "a/b", "X-Key": "k1", "Authorization": "Bearer ${secret:t}"},
    }));
    let shown = stored.clone().shown_to(Role::Admin);
    assert_eq!(
        json!([shown.password, shown.headers]),
        json!([HIDDEN, {"Accept": "a/b", "X-Key": HIDDEN, "Authorization": "Bearer ${secret:t}"}])
    );
    for role in [Role::Viewer, Role::Admin] {
        let mut read = stored.clone().shown_to(role);
        read.restore_hidden(Some(&stored)).unwrap();
        assert_eq!(read, stored);
    }
    let mut moved = CheckSpec { target: "https://y/".into(), ..shown };
    assert!(moved.restore_hidden(Some(&stored)).unwrap_err().detail.contains("give it again"));
}

#[test]
fn output_repeats_no_secret_even_in_part() {
    let plugin = spec(
        json!({"kind": "plugin", "target": "c -p hunter2 -p 5432 -p /var --token=abcd -w 10"}),
    );
    assert_eq!(plugin.written_credentials(), ["hunter2", "abcd"]);
    let mut observation = Observation::new(CheckStatus::Ok, "a b/c, a%20b%2Fc and a b…");
    observation.hide("a b/c");
    assert_eq!(observation.output, "[hidden], [hidden] and …");
}
