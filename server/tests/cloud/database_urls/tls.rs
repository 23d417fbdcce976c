//! Every `sslmode`, with certificates that `openssl` makes as PostgreSQL's manual says to.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use roost_testkit::{Cloud, Sandbox};

use super::{as_psql, roost};

test_on! { [own_postgres]:
    each_sslmode_believes_what_psql_believes,
    the_usual_certificates_and_their_names_are_judged_as_by_psql,
    the_system_s_authorities_count_only_when_no_file_is_named,
    a_client_certificate_and_channel_binding_work_as_in_psql,
}

const ONLY_TLS: &str = "hostssl all roost all trust";
const NEW_KEY: &str = "-nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";

fn openssl(sandbox: &Sandbox, line: &str) {
    let mut command = Command::new("openssl");
    let output = command.current_dir(sandbox.path("")).args(line.split_whitespace()).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Writes `FILE.crt` and `FILE.key`. It is marked as an authority, and has only a common name.
fn self_signed(sandbox: &Sandbox, file: &str, name: &str) {
    let files = format!("-keyout {file}.key -out {file}.crt");
    openssl(sandbox, &format!("req -x509 {NEW_KEY} -subj /CN={name} {files}"));
}

/// The same, signed by `BY.crt`. With no `extensions`, OpenSSL before 3.2 makes it of version 1.
fn signed(sandbox: &Sandbox, file: &str, name: &str, by: &str, extensions: &str) {
    openssl(
        sandbox,
        &format!("req -new {NEW_KEY} -subj /CN={name} -keyout {file}.key -out request"),
    );
    sandbox.write("extensions", extensions);
    let more = if extensions.is_empty() { "" } else { "-extfile extensions" };
    let issuer = format!("-CA {by}.crt -CAkey {by}.key -CAcreateserial");
    openssl(sandbox, &format!("x509 -req -in request {issuer} -out {file}.crt {more}"));
}

/// Has PostgreSQL show `FILE.crt`, and admit `roost` by `rule`. Returns a URL up to its `?`.
async fn serve(cloud: &mut Cloud, file: &str, rule: &str) -> String {
    let [certificate, key] = ["crt", "key"].map(|it| cloud.sandbox.read(&format!("{file}.{it}")));
    let rules = format!("{rule}\nhost all postgres all trust\n");
    let postgres = cloud.database.postgres();
    postgres.install(&[
        ("server.crt", &certificate),
        ("server.key", &key),
        ("pg_hba.conf", &rules),
    ]);
    postgres.restart_with(&["--ssl=on"]).await;
    cloud.database.url.replace("127.0.0.1", "localhost") + "?"
}

async fn each_sslmode_believes_what_psql_believes(mut cloud: Cloud) {
    self_signed(&cloud.sandbox, "right", "authority");
    self_signed(&cloud.sandbox, "wrong", "authority");
    signed(&cloud.sandbox, "db", "db", "right", "subjectAltName=DNS:localhost");
    let modes = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

    let url = serve(&mut cloud, "db", ONLY_TLS).await;
    for (root, connect) in [
        ("&sslrootcert=right.crt", &modes[1..]),
        ("&sslrootcert=wrong.crt", &[]),
        ("&sslrootcert=right.key", &[]),
        ("&sslrootcert=missing.crt", &modes[1..4]),
        ("", &modes[1..4]),
    ] {
        for mode in modes {
            let outcome = as_psql(&cloud, &format!("{url}sslmode={mode}{root}"), &[]).await;
            assert_eq!(outcome.connects, connect.contains(&mode), "{mode}{root}: {}", outcome.said);
        }
    }
    cloud.sandbox.write(".postgresql/root.crt", cloud.sandbox.read("wrong.crt"));
    as_psql(&cloud, &format!("{url}sslmode=require"), &[]).await.assert_refused("not signed by");

    let url = serve(&mut cloud, "db", "hostnossl all roost all trust").await;
    for root in ["right", "wrong"] {
        for mode in &modes[..4] {
            let url = format!("{url}sslmode={mode}&sslrootcert={root}.crt");
            assert_eq!(
                as_psql(&cloud, &url, &[]).await.connects,
                *mode != "require",
                "{mode} with {root}"
            );
        }
    }
}

async fn the_usual_certificates_and_their_names_are_judged_as_by_psql(mut cloud: Cloud) {
    let sandbox = &cloud.sandbox;
    openssl(sandbox, "req -x509 -nodes -subj /CN=localhost -keyout own.key -out own.crt");
    self_signed(sandbox, "root", "root");
    signed(sandbox, "link", "link", "root", "basicConstraints=critical,CA:TRUE");
    signed(sandbox, "bare", "localhost", "root", "");
    signed(sandbox, "deep", "localhost", "link", "");
    sandbox.write("deep.crt", sandbox.read("deep.crt") + &sandbox.read("link.crt"));
    signed(sandbox, "other", "localhost", "root", "subjectAltName=DNS:other,IP:127.0.0.1");
    signed(sandbox, "client", "localhost", "root", "extendedKeyUsage=clientAuth");

    // Whether it passes with verify-ca, with verify-full as localhost, and with verify-full as 127.0.0.1.
    for (file, root, passes) in [
        ("own", "own", [true, true, false]),
        ("own", "root", [false; 3]),
        ("bare", "root", [true, true, false]),
        ("deep", "root", [true, true, false]),
        ("deep", "link", [false; 3]),
        ("other", "root", [true, false, true]),
        ("client", "root", [false; 3]),
    ] {
        let url = serve(&mut cloud, file, ONLY_TLS).await;
        as_psql(&cloud, &format!("{url}sslmode=require"), &[]).await.assert_connects();
        let old = "verify-full&ssl_max_protocol_version=TLSv1.2";
        for (mode, passes) in ["verify-ca", old, "verify-full&host=127.0.0.1"].iter().zip(passes) {
            let url = format!("{url}sslrootcert={root}.crt&sslmode={mode}");
            let outcome = as_psql(&cloud, &url, &[]).await;
            assert_eq!(outcome.connects, passes, "{file} by {url}: {}", outcome.said);
        }
    }
}

async fn the_system_s_authorities_count_only_when_no_file_is_named(mut cloud: Cloud) {
    self_signed(&cloud.sandbox, "public", "public");
    self_signed(&cloud.sandbox, "private", "private");
    signed(&cloud.sandbox, "db", "db", "public", "subjectAltName=DNS:localhost");
    let url = serve(&mut cloud, "db", ONLY_TLS).await;
    let system = [("SSL_CERT_FILE", "public.crt")];

    for mode in ["require", "verify-ca", "verify-full"] {
        let url = format!("{url}sslmode={mode}&sslrootcert=private.crt");
        as_psql(&cloud, &url, &system).await.assert_refused("not signed by");
    }
    as_psql(&cloud, &format!("{url}sslmode=verify-ca"), &system).await.assert_refused("root.crt");

    // psql has the word `system` only from version 16 on.
    for asked in ["sslmode=verify-full", "sslrootcert=system"] {
        let url = format!("{url}{asked}");
        roost(&cloud, &url, &system).await.assert_connects();
        roost(&cloud, &url, &[]).await.assert_refused("not signed by");
        let by_address = roost(&cloud, &format!("{url}&host=127.0.0.1"), &system).await;
        by_address.assert_refused("not for the host 127.0.0.1");
    }
}

async fn a_client_certificate_and_channel_binding_work_as_in_psql(mut cloud: Cloud) {
    self_signed(&cloud.sandbox, "root", "root");
    self_signed(&cloud.sandbox, "stranger", "roost");
    signed(&cloud.sandbox, "db", "localhost", "root", "");
    signed(&cloud.sandbox, "roost", "roost", "root", "");
    let root = cloud.sandbox.read("root.crt");
    cloud.database.postgres().install(&[("root.crt", &root)]);
    cloud.database.postgres().restart_with(&["--ssl_ca_file=root.crt"]).await;

    let url = serve(&mut cloud, "db", "hostssl all roost all cert").await + "sslmode=require";
    let with = |certificate, key| format!("{url}&sslcert={certificate}.crt&sslkey={key}.key");
    as_psql(&cloud, &with("roost", "roost"), &[]).await.assert_connects();
    as_psql(&cloud, &url, &[]).await.assert_refused("client certificate");
    as_psql(&cloud, &with("roost", "missing"), &[]).await.assert_refused("sslkey missing.key");
    as_psql(&cloud, &with("roost", "stranger"), &[]).await.assert_refused("not the certificate's");
    assert!(!as_psql(&cloud, &with("stranger", "stranger"), &[]).await.connects);
    fs::set_permissions(cloud.sandbox.path("roost.key"), PermissionsExt::from_mode(0o644)).unwrap();
    as_psql(&cloud, &with("roost", "roost"), &[]).await.assert_refused("mode 600");

    cloud.database.session().await.run("ALTER ROLE roost PASSWORD 'hunter2'").await;
    let url = serve(&mut cloud, "db", "hostssl all roost all scram-sha-256").await;
    for binding in ["disable", "prefer", "require"] {
        let url = format!("{url}password=hunter2&channel_binding={binding}");
        as_psql(&cloud, &url, &[]).await.assert_connects();
    }
}
