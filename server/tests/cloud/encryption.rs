//! With a secret key, a dump of the database gives no secret away, and the cloud works as before.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use roost_cloud::Journal;
use roost_model::{Authorities, DatabaseKind, Worker};
use roost_testkit::{Cloud, Database, Port, Process, Receiver, Server, Wanted, eventually, until};
use serde_json::{Value, json};

use crate::support::*;
use crate::tls::{believing, https};

test_on! { [sqlite, own_postgres]:
    a_dump_holds_no_secret_from_before_or_after_the_key,
    the_key_is_rotated_while_the_cloud_runs,
    the_key_is_rotated_in_the_middle_of_a_rotation_of_the_authority,
}
test_on! { [sqlite, postgres]:
    a_wrong_or_missing_key_is_refused_and_changes_nothing,
    encryption_waits_until_every_running_server_has_the_key,
    a_process_that_was_let_in_before_the_key_can_change_nothing,
}
test_on! { [sqlite]:
    a_new_cloud_never_stores_a_plain_secret,
    what_a_peer_sends_is_encrypted_with_this_sites_own_key,
    a_plain_value_that_turns_up_later_is_read_and_encrypted,
    a_backup_and_a_copy_are_taken_without_the_key_and_open_only_with_it,
    a_malformed_key_is_refused_and_not_repeated,
}

pub const KEY: &str = "--secret-key @key";
/// Each planted secret begins with the first. The others are the authority's key and a password's hash.
const TELLTALES: [&str; 3] = ["PLANTED", "PRIVATE KEY", "$argon2"];

/// Makes a key file, and returns the key's id.
pub async fn create_key(cloud: &Cloud, file: &str) -> String {
    let said = cloud.run(&format!("secret-key create {file}")).succeeds().await;
    said.split(' ').nth(4).unwrap().to_owned()
}

async fn restart_with_key(server: &mut Server) {
    server.process.stop().await;
    server.process.command.args(KEY.split(' '));
    server.restart().await;
}

/// All that a thief of the SQLite files would have, or of the output of `pg_dump`.
pub fn dump(cloud: &mut Cloud) -> String {
    let bytes = match cloud.database.kind() {
        DatabaseKind::Postgres => cloud.database.postgres().client("pg_dump", &[]),
        DatabaseKind::Sqlite => {
            let log = fs::read(cloud.sandbox.path("roost.db-wal")).unwrap_or_default();
            [fs::read(cloud.sandbox.path("roost.db")).unwrap(), log].concat()
        }
    };
    String::from_utf8_lossy(&bytes).into_owned()
}

#[track_caller]
pub fn assert_no_secret_in(dump: &str) {
    assert!(dump.contains("BEGIN CERTIFICATE"), "this is no dump of a cloud");
    for telltale in TELLTALES {
        let found = dump.match_indices(telltale).map(|(at, _)| dump[at..].chars().take(30));
        let found = Vec::from_iter(found.map(String::from_iter));
        assert!(found.is_empty(), "{found:?}");
    }
}

/// Puts a secret into every field that takes one, and has an alert sent. `era` keeps names and values apart.
async fn plant(server: &Server, at: &Receiver, era: &str) {
    let (url, planted) = (at.port.url(), |what: &str| format!("PLANTED{era}{what}"));
    let hook = |what: &str| format!("{url}/{}", planted(what));
    let monitor = json!({
        "kind": "http", "runs_on": "cloud", "interval_ms": 200, "alert_after": 1, "expect_status": 418,
        "target": format!("{url}/health?api_key={}", planted("query")),
        "headers": {"X-Key": planted("header"), "X-Named": format!("${{secret:{era}}}")},
        "username": "user", "password": planted("password"), "body": planted("body"),
    });
    let plugin = format!("check_dummy 0 fine -p {}", planted("argument"));
    let mail = json!({
        "kind": "email", "url": format!("smtp://user:{}@{}", planted("smtp"), at.port.address()),
        "from": "a@example.com", "to": ["b@example.com"],
    });
    let webhook = json!({
        "kind": "webhook", "url": hook("hook"), "secret": planted("signing"),
        "headers": {"X-Key": planted("hookheader")},
    });
    for (path, body) in [
        ("secrets/", json!({"value": planted("overwritten")})),
        ("secrets/", json!({"value": planted("previous")})),
        ("secrets/", json!({"value": planted("named")})),
        ("secrets/gone-", json!({"value": planted("deleted").repeat(100)})),
        ("rules/", json!({"webhook": hook("rule"), "secret": planted("rulesigning")})),
        ("checks/", monitor),
        ("checks/plugin-", json!({"kind": "plugin", "target": plugin, "interval_ms": 60_000})),
        ("destinations/", webhook),
        ("destinations/chat-", json!({"kind": "slack", "url": hook("slack")})),
        (
            "destinations/duty-",
            json!({"kind": "pagerduty", "url": url, "secret": planted("route")}),
        ),
        ("destinations/mail-", mail),
        ("peers/", json!({"url": format!("{url}/{era}"), "token": planted("peer")})),
    ] {
        put(server, &format!("{path}{era}"), body).await;
    }
    server.api.delete(&format!("secrets/gone-{era}")).await.unwrap();
    let user = json!({"name": era, "role": "viewer", "password": planted("login")});
    call(&server.api, "POST users", user).await.unwrap();
    call(&server.api, "PATCH settings", json!({"dead_man_url": hook("ping")})).await.unwrap();
    is_sent(at, &format!("POST /{}", planted("rule"))).await;
}

/// Waits until a receiver has had a request with `text` in its head.
async fn is_sent(receiver: &Receiver, text: &str) {
    let has_it = || receiver.calls().iter().any(|call| call.head.contains(text));
    until(&format!("{text} is sent"), has_it, |has_it| *has_it).await;
}

/// Has a new monitor send a named secret, which shows that the server can read it.
async fn assert_reads(server: &Server, secret: &str, value: &str) {
    let receiver = Receiver::start().await;
    let target = format!("{}/?key=${{secret:{secret}}}", receiver.port.url());
    let monitor = json!({"kind": "http", "runs_on": "cloud", "interval_ms": 200, "target": target});
    put(server, "checks/proof", monitor).await;
    is_sent(&receiver, &format!("key={value} ")).await;
    server.api.delete("checks/proof").await.unwrap();
}

pub async fn until_done_with(cloud: &Cloud, key_id: &str) {
    let look = async || {
        let mut doctor = cloud.run(&format!("doctor {KEY}"));
        doctor.ends().await;
        Ok::<_, ()>(doctor.output())
    };
    let done = format!("The key {key_id} encrypts every secret.");
    eventually("the doctor finds all encrypted", look, |report| report.contains(&done)).await;
}

async fn a_dump_holds_no_secret_from_before_or_after_the_key(mut cloud: Cloud) {
    let (mut a, receiver) = (cloud.server("a").await, Receiver::start().await);
    plant(&a, &receiver, "old").await;
    // Schema 7 wrote whole targets into its events.
    let old = r#"UPDATE changes SET became = 'check_x -p PLANTEDevent' WHERE field = 'target';
        UPDATE events SET preview = '[{"subject_kind":"check","subject":"old","field":"target",'
            || '"before":null,"after":"check_x -p PLANTEDpreview"}]' WHERE kind = 'check_saved'"#;
    a.process.stop().await;
    cloud.database.session().await.run(old).await;
    let plain = dump(&mut cloud);
    for telltale in ["PLANTEDoldrule", "PLANTEDevent", "PLANTEDpreview"].iter().chain(&TELLTALES) {
        assert!(plain.contains(telltale), "the search would not find {telltale}");
    }

    create_key(&cloud, "key").await;
    a.process.command.args(KEY.split(' '));
    a.restart().await;
    assert_no_secret_in(&dump(&mut cloud));
    plant(&a, &receiver, "new").await;
    assert_no_secret_in(&dump(&mut cloud));

    a.process.stop().await;
    a.restart().await;
    assert_reads(&a, "old", "PLANTEDoldnamed").await;
    assert_reads(&a, "new", "PLANTEDnewnamed").await;
    let sign_in = json!({"name": "old", "password": "PLANTEDoldlogin"});
    assert!(status_of(request(&a.port, "POST /api/v1/sign-in").json(&sign_in)).await < 300);
    let key = cloud.sandbox.read("key");
    assert!(!dump(&mut cloud).contains(key.trim()) && !a.process.log().contains(key.trim()));
}

async fn a_new_cloud_never_stores_a_plain_secret(mut cloud: Cloud) {
    let id = create_key(&cloud, "key").await;
    assert_eq!(fs::metadata(cloud.sandbox.path("key")).unwrap().permissions().mode() & 0o077, 0);
    cloud.run("secret-key create key").fails_with("exists").await;

    let mut create = cloud.command("token create --name first --role admin");
    create.env("ROOST_SECRET_KEY", cloud.sandbox.read("key").trim());
    Process::spawn("token create", create).succeeds().await;
    assert_no_secret_in(&dump(&mut cloud));
    until_done_with(&cloud, &id).await;
}

async fn a_wrong_or_missing_key_is_refused_and_changes_nothing(cloud: Cloud) {
    let (id, other) = (create_key(&cloud, "key").await, create_key(&cloud, "other").await);
    let mut a = cloud.server(&format!("a {KEY}")).await;
    put(&a, "secrets/shop", json!({"value": "PLANTED"})).await;
    a.process.stop().await;
    let mut session = cloud.database.session().await;
    let before = session.count("SELECT revision FROM cloud").await.unwrap();

    let port = Port::reserve();
    let server = format!("server --name b --port {port}");
    for line in [server.as_str(), "token create --name x --role admin", "authority"] {
        cloud.run(line).fails_with(&format!("secret key {id}, and no key was given")).await;
        let mut wrong = cloud.run(&format!("{line} --secret-key @other"));
        wrong.fails_with(&format!("has the wrong key, {other}")).await;
    }
    let mut doctor = cloud.run("doctor");
    doctor.fails_with("1 problem").await;
    assert_has(&doctor.output(), "Set ROOST_SECRET_KEY");
    assert_eq!(session.count("SELECT revision FROM cloud").await.unwrap(), before);
    // This is what makes a server of schema 7 refuse to start.
    assert!(session.count("SELECT MAX(needs) FROM migrations").await.unwrap() > 7);

    a.restart().await;
    assert_reads(&a, "shop", "PLANTED").await;

    // No migration is tried either. These would fail, since their tables are there.
    a.process.stop().await;
    session.run("DELETE FROM migrations WHERE version > 17").await;
    cloud.run(&server).fails_with("no key was given").await;
    cloud.run(&format!("{server} --secret-key @other")).fails_with("has the wrong key").await;
    assert_eq!(session.count("SELECT MAX(version) FROM migrations").await.unwrap(), 17);
}

async fn a_process_that_was_let_in_before_the_key_can_change_nothing(cloud: Cloud) {
    let id = create_key(&cloud, "key").await;
    let mut a = cloud.server("a").await;
    let store = open_store(&cloud).await;
    let journal = Journal::load(store.clone()).await.unwrap();
    restart_with_key(&mut a).await;
    until_done_with(&cloud, &id).await;
    a.process.stop().await;

    // With the newest revision in hand, it has no encrypted row to stumble over.
    let revision = cloud.database.session().await.count("SELECT revision FROM cloud").await;
    let mut known = journal.state().cloud;
    known.revision = revision.unwrap();
    let refusal = store.begin(Some(known)).await.map(drop).unwrap_err();
    assert!(refusal.is_about_key(), "{refusal}");
}

async fn encryption_waits_until_every_running_server_has_the_key(cloud: Cloud) {
    let id = create_key(&cloud, "key").await;
    let [mut a, mut b] = cloud.servers(["a", "b"]).await;
    restart_with_key(&mut a).await;
    let waiting = format!("the secret key {id} is missing on b");
    eventually("the overview says why", || findings(&a), |all| all.contains(&waiting)).await;
    put(&a, "secrets/shop", json!({"value": "PLANTED"})).await;
    eventually("b reads it", || b.api.get::<Value>("secrets/shop"), |_| true).await;
    let mut session = cloud.database.session().await;
    assert_eq!(session.count("SELECT MAX(needs) FROM migrations").await.unwrap(), 7);

    restart_with_key(&mut b).await;
    until_done_with(&cloud, &id).await;
    let plain = "SELECT COUNT(*) FROM secrets WHERE value LIKE '%PLANTED%'";
    assert_eq!(session.count(plain).await.unwrap(), 0);
    assert_reads(&b, "shop", "PLANTED").await;
}

async fn the_key_is_rotated_while_the_cloud_runs(mut cloud: Cloud) {
    let (old_id, new_id) = (create_key(&cloud, "old").await, create_key(&cloud, "new").await);
    let (old, new) = (cloud.sandbox.read("old"), cloud.sandbox.read("new"));
    cloud.sandbox.write("key", &old);
    cloud.sandbox.write("key-of-b", &old);
    let [mut a, b] = cloud.servers(["a --secret-key @key", "b --secret-key @key-of-b"]).await;
    put(&a, "secrets/shop", json!({"value": "PLANTED"})).await;
    let rotate = format!("secret-key rotate {KEY}");
    cloud.run(&rotate).fails_with("is in use already").await;

    cloud.sandbox.write("key", format!("{old}{new}"));
    cloud.run(&rotate).fails_with(&format!("{new_id} is missing on b.")).await;
    cloud.sandbox.write("key-of-b", format!("{old}{new}"));
    let has_it = |all: &Vec<Worker>| all.iter().any(|it| it.summary.contains(&new_id));
    eventually("b has the new key", || b.api.all("workers"), has_it).await;

    // Writes that overlap the rotation must not stay behind under the old key.
    let mut rotation = cloud.run(&rotate);
    let mut writes = 0;
    while !rotation.has_ended() {
        writes += 1;
        put(&b, &format!("secrets/s{}", writes % 50), json!({"value": "PLANTED"})).await;
    }
    assert_has(&rotation.succeeds().await, &format!("from {old_id} to {new_id}"));
    let under_old_key = format!("encrypted:{old_id}");
    until_done_with(&cloud, &new_id).await;
    let dumped = dump(&mut cloud);
    assert_no_secret_in(&dumped);
    assert!(!dumped.contains(&under_old_key) && dumped.contains(&format!("encrypted:{new_id}")));
    let events = a.api.events("kind:secret_changed Rotated").await.unwrap();
    assert_eq!(events.len(), 1);

    // A wrong edit stops no running server, and is pointed out before a restart would.
    cloud.sandbox.write("key-of-b", &old);
    eventually("it is pointed out", || findings(&a), |all| all.contains("b cannot start")).await;
    assert_reads(&b, "shop", "PLANTED").await;

    cloud.sandbox.write("key", &new);
    a.process.stop().await;
    a.restart().await;
    assert_reads(&a, "shop", "PLANTED").await;
    cloud.run("authority --secret-key @old").fails_with("has the wrong key").await;
}

async fn the_key_is_rotated_in_the_middle_of_a_rotation_of_the_authority(mut cloud: Cloud) {
    let (old_id, new_id) = (create_key(&cloud, "key").await, create_key(&cloud, "new").await);
    let (old, new, secure) =
        (cloud.sandbox.read("key"), cloud.sandbox.read("new"), Port::reserve());
    let mut a = cloud.server(&format!("a {KEY} --secure-port {secure}")).await;
    until_done_with(&cloud, &old_id).await;
    call(&a.api, "POST authority/rotation", json!({})).await.unwrap();
    let next = a.api.get::<Authorities>("authority").await.unwrap().next.unwrap();
    assert_no_secret_in(&dump(&mut cloud));

    cloud.sandbox.write("key", format!("{old}{new}"));
    cloud.run(&format!("secret-key rotate {KEY}")).succeeds().await;
    until_done_with(&cloud, &new_id).await;
    cloud.sandbox.write("key", &new);
    a.process.stop().await;
    a.restart().await;

    // Retiring takes the private keys of both authorities.
    call(&a.api, "POST authority/retirement", json!({})).await.unwrap();
    let (client, url) = (believing(&next.certificate), https(&secure) + "/livez");
    eventually("the new authority signs", || client.get(&url).send(), |_| true).await;
    assert_no_secret_in(&dump(&mut cloud));
}

async fn what_a_peer_sends_is_encrypted_with_this_sites_own_key(mut cloud: Cloud) {
    let (far, receiver) = (sqlite().await, Receiver::start().await);
    let token = far.token("peer").await;
    create_key(&far, "key").await;
    create_key(&cloud, "key").await;
    let a = cloud.server(&format!("a {KEY}")).await;
    let z = far.server(&format!("z {KEY}")).await;
    let url = format!("{}/PLANTEDslack", receiver.port.url());
    put(&z, "destinations/chat", json!({"kind": "slack", "url": url})).await;
    put(&a, "peers/far", json!({"url": z.port.url(), "token": token})).await;

    eventually("it has arrived", || a.api.get::<Value>("destinations/chat"), |_| true).await;
    let dumped = dump(&mut cloud);
    assert_no_secret_in(&dumped);
    assert!(!dumped.contains(token.expose()));
}

async fn a_plain_value_that_turns_up_later_is_read_and_encrypted(mut cloud: Cloud) {
    let id = create_key(&cloud, "key").await;
    let mut a = cloud.server(&format!("a {KEY}")).await;
    put(&a, "secrets/shop", json!({"value": "first"})).await;
    a.process.stop().await;
    cloud.database.session().await.run("UPDATE secrets SET value = 'PLANTED'").await;
    let mut doctor = cloud.run(&format!("doctor {KEY}"));
    doctor.fails_with("problem").await;
    assert_has(&doctor.output(), "1 stored value is not encrypted");

    a.restart().await;
    until_done_with(&cloud, &id).await;
    assert_no_secret_in(&dump(&mut cloud));
    assert_reads(&a, "shop", "PLANTED").await;
}

async fn a_backup_and_a_copy_are_taken_without_the_key_and_open_only_with_it(cloud: Cloud) {
    let id = create_key(&cloud, "key").await;
    let mut a = cloud.server(&format!("a {KEY}")).await;
    put(&a, "secrets/shop", json!({"value": "PLANTED"})).await;
    assert_has(&cloud.run("db backup backup").succeeds().await, &format!("the secret key {id}"));
    let backup = cloud.sandbox.path("backup");
    assert_no_secret_in(&String::from_utf8_lossy(&fs::read(&backup).unwrap()));
    a.process.stop().await;
    let postgres = Database::create(Wanted::Postgres, &cloud.sandbox).await;
    cloud.run(&format!("db copy --to {}", postgres.url)).succeeds().await;
    let needs = postgres.session().await.count("SELECT MAX(needs) FROM migrations").await;
    assert!(needs.unwrap() > 7);

    for url in [format!("sqlite://{}", backup.display()), postgres.url.clone()] {
        cloud.run(&format!("authority --database-url {url}")).fails_with("no key was given").await;
        a.process.command.env("ROOST_DATABASE_URL", &url);
        a.restart().await;
        assert_reads(&a, "shop", "PLANTED").await;
        a.process.stop().await;
    }
}

async fn a_malformed_key_is_refused_and_not_repeated(cloud: Cloud) {
    let (port, short) = (Port::reserve(), "ab".repeat(31));
    cloud.sandbox.write("empty", "\n");
    for (given, cause) in [
        (short.as_str(), "64 hex digits"),
        ("@empty", "64 hex digits"),
        ("@missing", "cannot read the secret key from missing"),
    ] {
        let mut server = cloud.run(&format!("server --name a --port {port} --secret-key {given}"));
        server.fails_with(cause).await;
        assert!(!server.log().contains(&short));
    }
    assert!(!cloud.sandbox.path("roost.db").exists());
}
