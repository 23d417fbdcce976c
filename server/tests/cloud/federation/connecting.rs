//! Keys, and the ways into NATS: a password, a credentials file, TLS, and a client certificate.

use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use roost_testkit::{Cloud, NatsNode, Sandbox, eventually};
use serde_json::{Value, json};

use super::{Desk, Site};
use crate::support::*;

test_on! { [sqlite]:
    nats_is_entered_with_a_password_and_a_certificate_over_tls,
    nats_is_entered_with_a_credentials_file,
    nats_is_entered_with_a_token_that_is_never_shown,
    a_broker_with_a_wrong_token_says_so_and_stops,
}

#[tokio::test]
async fn a_key_is_private_and_never_overwritten() {
    let Desk { sandbox, public_key } = Desk::new().await;
    let mode = sandbox.path("caller.key").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);

    sandbox.run("key create caller.key").fails_with("never overwritten").await;
    assert_eq!(sandbox.run("key show caller.key").succeeds().await, format!("{public_key}\n"));
    sandbox.write("public", &public_key);
    sandbox.run("key show public").fails_with("is not a caller's key").await;
}

/// Writes `ca.pem`, and under that authority `node.pem` and `client.pem` with their keys.
fn issue_certificates(sandbox: &Sandbox) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    sandbox.write("ca.pem", authority.pem());
    for holder in ["node", "client"] {
        let key = KeyPair::generate().unwrap();
        let wanted = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        sandbox.write(&format!("{holder}.pem"), wanted.signed_by(&key, &authority).unwrap().pem());
        sandbox.write(&format!("{holder}.key"), key.serialize_pem());
    }
}

async fn nats_is_entered_with_a_password_and_a_certificate_over_tls(cloud: Cloud) {
    let desk = Desk::new().await;
    issue_certificates(&desk.sandbox);
    let [ca, node, node_key, client, client_key] =
        ["ca.pem", "node.pem", "node.key", "client.pem", "client.key"]
            .map(|name| desk.sandbox.path(name).display().to_string());
    let demands = format!(
        "--user roost --pass p@ss/word --tlsverify --tlscacert {ca} --tlscert {node} --tlskey {node_key}"
    );
    let nats = NatsNode::start(&demands.split(' ').collect::<Vec<_>>()).await;
    let site = Site::start(cloud, "london", 1, &desk).await;

    let url = |password| format!("--nats tls://roost:{password}@{}", nats.port.address());
    let (right, trust) = (url("p%40ss%2Fword"), format!("--nats-ca {ca}"));
    let identity = format!("--nats-cert {client} --nats-key {client_key}");
    let flags = format!("--network london {right} {trust} {identity}");
    let broker = site.cloud.broker("b", &flags, &site.servers[0]).await;
    let ping = |flags: String| {
        desk.sandbox.run(&format!("ping --networks london --key caller.key {flags}"))
    };

    let attempt =
        async || ping(format!("{right} {trust} {identity}")).ends().await.code().ok_or(());
    eventually("a ping gets through", attempt, |code| *code == 0).await;
    for (flags, cause) in [
        (format!("{} {trust} {identity}", url("guess")), "authorization violation"),
        (format!("{right} {identity}"), "certificate"),
        (format!("{right} {trust}"), "cannot connect to NATS"),
        (format!("{right} --nats-ca absent.pem"), "cannot use absent.pem"),
        (format!("{right} --nats-creds absent.creds"), "cannot use absent.creds"),
        (format!("{right} --nats-cert {client}"), "give both"),
    ] {
        let mut caller = ping(flags);
        caller.fails_with(cause).await;
        assert!(!caller.log().contains("2Fword") && !caller.log().contains("guess"));
    }
    assert!(!broker.process.log().contains("word"), "{}", broker.process.log());
}

/// What NATS's own tools issue to an operator, an account or a user.
fn jwt(issuer: &nkeys::KeyPair, subject: &nkeys::KeyPair, nats: Value) -> String {
    let header = json!({"typ": "JWT", "alg": "ed25519-nkey"});
    let claims = json!({"iss": issuer.public_key(), "sub": subject.public_key(), "nats": nats});
    let signed = [header, claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string())).join(".");
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

async fn nats_is_entered_with_a_credentials_file(cloud: Cloud) {
    let desk = Desk::new().await;
    let (operator, account) = (nkeys::KeyPair::new_operator(), nkeys::KeyPair::new_account());
    let limits = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1});
    let configuration = json!({
        "operator": jwt(&operator, &operator, json!({"type": "operator", "version": 2})),
        "resolver": "MEMORY",
        "resolver_preload": {
            account.public_key():
                jwt(&operator, &account, json!({"type": "account", "version": 2, "limits": limits})),
        },
    });
    desk.sandbox.write("nats.conf", format!("{configuration:#}"));
    // Each is allowed only the subjects that the manual gives it.
    for (holder, publishes, subscribes) in [
        ("caller", &["roost.request.*"][..], &["roost.reply.>"][..]),
        ("broker", &["roost.reply.>"], &["roost.request.london", "roost.brokers.london"]),
    ] {
        let user = nkeys::KeyPair::new_user();
        let rights = json!({
            "type": "user", "version": 2, "subs": -1, "data": -1, "payload": -1,
            "pub": {"allow": publishes}, "sub": {"allow": subscribes},
        });
        let blocks = [
            ("NATS USER JWT", jwt(&account, &user, rights)),
            ("USER NKEY SEED", user.seed().unwrap()),
        ];
        let blocks = blocks
            .map(|(what, it)| format!("-----BEGIN {what}-----\n{it}\n------END {what}------\n"));
        desk.sandbox.write(&format!("{holder}.creds"), blocks.join("\n"));
    }
    let path = |name| desk.sandbox.path(name).display().to_string();
    let nats = NatsNode::start(&["--config", &path("nats.conf")]).await;
    let site = Site::start(cloud, "london", 1, &desk).await;
    let flags =
        format!("--network london --nats {} --nats-creds {}", nats.url(), path("broker.creds"));
    let _broker = site.cloud.broker("b", &flags, &site.servers[0]).await;

    let ping = |flags| desk.run(&nats, &format!("ping --networks london {flags}"));
    let attempt = async || ping("--nats-creds caller.creds").ends().await.code().ok_or(());
    eventually("a ping gets through", attempt, |code| *code == 0).await;
    ping("").fails_with("authorization violation").await;

    let seed = nkeys::KeyPair::new_user().seed().unwrap();
    let right = desk.sandbox.read("caller.creds");
    let own_seed = right.lines().find(|line| line.starts_with("SU")).unwrap();
    for (wrong, cause) in [(&seed[..], "authorization violation"), (&seed[..40], "cannot use")] {
        desk.sandbox.write("wrong.creds", right.replace(own_seed, wrong));
        let mut caller = ping("--nats-creds wrong.creds");
        caller.fails_with(cause).await;
        assert!(!caller.log().contains(&seed[..20]), "{}", caller.log());
    }
}

async fn nats_is_entered_with_a_token_that_is_never_shown(cloud: Cloud) {
    let (nats, desk) = (NatsNode::start(&["--auth", "hunter2/right"]).await, Desk::new().await);
    let site = Site::start(cloud, "london", 1, &desk).await;
    let url = |secret: &str| format!("nats://{secret}@{}", nats.port.address());
    let (right, wrong) = (url("hunter2%2Fright"), url("hunter2-wrong"));
    let flags = format!("--network london --nats {right}");
    let broker = site.cloud.broker("b", &flags, &site.servers[0]).await;
    let ping = |urls: &str| {
        desk.sandbox
            .run(&format!("ping --networks london --key caller.key --log debug --nats {urls}"))
    };
    let attempt = async || ping(&right).ends().await.code().ok_or(());
    eventually("a ping gets through", attempt, |code| *code == 0).await;

    let mut shown = broker.process.log();
    for (urls, cause) in [
        (wrong.clone(), "authorization violation"),
        (url("127.0.0.1/hunter2"), "write / as %2F"),
        (url(":hunter2"), "a NATS URL looks like"),
        (format!("{right},{wrong}"), "different credentials"),
    ] {
        let mut caller = ping(&urls);
        caller.fails_with(cause).await;
        shown += &caller.log();
    }
    let mut refused = site.cloud.sandbox.run(&format!(
        "broker --network london --nats {wrong} --server {} --token any",
        site.servers[0].port.url()
    ));
    refused.fails_with("authorization violation").await;

    // A server works on without NATS, so its log is what tells why it has none.
    let (key, office) = (desk.sandbox.path("caller.key"), sqlite().await);
    let line = format!("hq --networks london --key {} --nats {wrong}", key.display());
    let hq = office.server(&line).await;
    assert_has(&hq.process.logs("cannot connect to NATS").await, "authorization violation");
    for route in ["federation", "federation/networks", "status", "overview", "events"] {
        shown += &format!("{:?}", hq.api.get::<Value>(route).await);
    }
    shown += &(refused.log() + &hq.process.log());
    assert!(!shown.contains("hunter2"), "{shown}");
}

async fn a_broker_with_a_wrong_token_says_so_and_stops(cloud: Cloud) {
    let (nats, server) = (NatsNode::start(&[]).await, cloud.server("a").await);
    let line =
        format!("broker --network london --nats {} --server {}", nats.url(), server.port.url());

    cloud.sandbox.run(&line).fails_with("give a token").await;
    cloud.sandbox.run(&format!("{line} --token wrong")).fails_with("refuses the token").await;
}
