//! The https check against OpenSSL's server, beside `curl --cacert`.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, GeneralSubtree, IsCa, KeyPair,
    NameConstraints,
};
use roost_model::CheckStatus::{Critical, Ok, Warning};
use roost_model::{CheckKind, CheckSpec, Observation};
use roost_testkit::{Port, eventually};
use roost_tls::Identity;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;

use crate::support::*;

type Holder = CertifiedIssuer<'static, KeyPair>;

fn in_days(days: i64) -> SystemTime {
    let span = Duration::from_hours(24 * days.unsigned_abs());
    if days < 0 { SystemTime::now() - span } else { SystemTime::now() + span }
}

/// It ends in that many `days`. A `name` in lower case is a server's, and any other an authority's.
fn wanted(name: &str, days: i64) -> CertificateParams {
    let is_server = name == name.to_lowercase();
    let mut wanted =
        CertificateParams::new(Vec::from_iter(is_server.then(|| name.to_owned()))).unwrap();
    wanted.distinguished_name.push(DnType::CommonName, name);
    wanted.not_after = in_days(days).into();
    wanted.is_ca = if is_server { IsCa::NoCa } else { IsCa::Ca(BasicConstraints::Unconstrained) };
    wanted
}

fn issue(wanted: CertificateParams, by: Option<&Holder>) -> Holder {
    let key = KeyPair::generate().unwrap();
    match by {
        Some(issuer) => Holder::signed_by(wanted, key, issuer).unwrap(),
        None => Holder::self_signed(wanted, key).unwrap(),
    }
}

/// What the check finds at a server that shows the `chain`, once curl is seen to agree on whether
/// to trust it.
async fn visit(chain: &[String], key: &str, trusted: &str, flags: &str) -> Observation {
    let (folder, port) = (tempfile::tempdir().unwrap(), Port::reserve());
    let rest = chain[1..].concat();
    for (file, text) in [("leaf", &*chain[0]), ("rest", &rest), ("key", key), ("trusted", trusted)]
    {
        fs::write(folder.path().join(file), text).unwrap();
    }
    let rest = if rest.is_empty() { "" } else { "-cert_chain rest" };
    let line =
        format!("s_server -www -accept {} -cert leaf -key key {rest} {flags}", port.address());
    let mut server = Command::new("openssl");
    server.args(line.split_whitespace()).current_dir(&folder).kill_on_drop(true);
    let _server = server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("it listens", || TcpStream::connect(port.address()), |_| true).await;

    let url = format!("https://localhost:{port}/");
    let found = run(trusting(trusted, &url)).await;
    let by_curl = curl(&["--cacert", folder.path().join("trusted").to_str().unwrap(), &url]).await;
    assert_eq!(by_curl.is_ok(), found.output.contains("HTTP 200"), "{:?} {found:?}", by_curl.err());
    found
}

async fn visit_chain(chain: &[&Holder], trusted: &[&Holder]) -> Observation {
    let pems = |all: &[&Holder]| all.iter().map(|it| it.pem()).collect::<Vec<_>>();
    visit(&pems(chain), &chain[0].key().serialize_pem(), &pems(trusted).concat(), "").await
}

fn trusting(pem: &str, url: &str) -> CheckSpec {
    CheckSpec { ca_certificate: Some(pem.to_owned()), ..spec(CheckKind::Http, url) }
}

#[tokio::test]
async fn the_earliest_expiry_in_the_chain_counts_and_is_named() {
    for ([of_leaf, of_middle, of_root], status, text) in [
        ([90, 400, 900], Ok, "the certificate expires in 90.0 days"),
        ([10, 400, 900], Warning, "the certificate expires in 10.0 days"),
        ([90, 2, 900], Critical, r#"the intermediate certificate "Middle" expires in 2.0 days"#),
        ([90, 400, 9], Warning, r#"the root certificate "Root" expires in 9.0 days"#),
        ([-1, 400, 900], Critical, ": the certificate expired at 2"),
        ([90, -1, 900], Critical, r#"the intermediate certificate "Middle" expired at 2"#),
        ([90, 400, -1], Critical, r#"the root certificate "Root" expired at 2"#),
    ] {
        let root = issue(wanted("Root", of_root), None);
        let middle = issue(wanted("Middle", of_middle), Some(&root));
        let leaf = issue(wanted("localhost", of_leaf), Some(&middle));
        assert_found(&visit_chain(&[&leaf, &middle], &[&root]).await, status, text);
    }
}

#[tokio::test]
async fn a_certificate_that_the_chain_can_do_without_does_not_count() {
    let root = issue(wanted("Root", 900), None);
    let old = issue(wanted("Middle", 2), Some(&root));
    let same_key = KeyPair::from_pem(&old.key().serialize_pem()).unwrap();
    let renewed = Holder::signed_by(wanted("Middle", 400), same_key, &root).unwrap();
    let (leaf, stray) =
        (issue(wanted("localhost", 90), Some(&old)), issue(wanted("Stray", -1), None));

    let found = visit_chain(&[&leaf, &stray, &old, &renewed], &[&root]).await;
    assert_found(&found, Ok, "the certificate expires in 90.0 days");
    assert_eq!(metric(&found, "certificate"), 90.0);
}

#[tokio::test]
async fn a_refusal_names_its_cause() {
    let [root, namesake, other] =
        ["Root", "Root", "Other"].map(|name| issue(wanted(name, 900), None));
    let middle = issue(wanted("Middle", 400), Some(&root));
    let [leaf, orphan] = [&root, &middle].map(|by| issue(wanted("localhost", 90), Some(by)));
    let misnamed = issue(wanted("shop.example", 90), Some(&root));
    let own = issue(wanted("localhost", 90), None);
    let mut early = wanted("localhost", 90);
    early.not_before = in_days(1).into();
    let early = issue(early, Some(&root));

    for (shown, trusted, cause) in [
        (&leaf, &other, r#"unknown authority: the server sent no chain from "Root""#),
        (&leaf, &namesake, "unknown authority"),
        (&orphan, &root, r#"no chain from "Middle""#),
        (&own, &root, "self-signed"),
        (&misnamed, &root, "wrong name: it is for shop.example, not localhost"),
        (&early, &root, "the certificate is not valid until"),
    ] {
        assert_found(&visit_chain(&[shown], &[trusted]).await, Critical, cause);
    }
    for (shown, trusted) in [(&leaf, &root), (&leaf, &leaf), (&orphan, &middle), (&own, &own)] {
        assert_found(&visit_chain(&[shown], &[&other, trusted]).await, Ok, "HTTP 200");
    }
}

#[tokio::test]
async fn a_port_that_speaks_plain_http_is_named_as_such() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let check = spec(CheckKind::Http, format!("https://{}", listener.local_addr().unwrap()));
    let refusing = async {
        let (mut stream, _) = listener.accept().await.unwrap();
        stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await.unwrap();
        stream
    };
    assert_found(&tokio::join!(run(check), refusing).0, Critical, "speaks plain HTTP");
}

#[tokio::test]
async fn what_plain_openssl_commands_make_is_trusted_as_by_curl() {
    let folder = tempfile::tempdir().unwrap();
    sh(&format!(
        "cd {}; openssl genrsa -out key 2048
        new() {{ name=$1; shift; openssl req -x509 -key key -out $name \"$@\"; }}
        new own -subj /CN=localhost
        new listed -subj /CN=any -addext subjectAltName=DNS:localhost
        new misnamed -subj /CN=shop.example
        new mislisted -subj /CN=localhost -addext subjectAltName=DNS:shop.example
        for ca in ca namesake; do
            openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout $ca.key -subj /CN=CA -out $ca
        done
        new marked -subj /CN=localhost -CA ca -CAkey ca.key
        openssl req -new -key key -subj /CN=localhost -out request
        openssl x509 -req -in request -CA ca -CAkey ca.key -out bare
        openssl x509 -req -in request -CA ca -CAkey ca.key -days -1 -out expired",
        folder.path().display()
    ))
    .await;
    let read = |file| fs::read_to_string(folder.path().join(file)).unwrap();
    for (shown, trusted, status, text) in [
        ("own", "own", Ok, "expires in 30.0 days"),
        ("listed", "listed", Ok, "HTTP 200"),
        ("marked", "ca", Ok, "HTTP 200"),
        ("bare", "ca", Ok, "HTTP 200"),
        ("own", "ca", Critical, "self-signed"),
        ("bare", "namesake", Critical, "unknown authority"),
        ("marked", "namesake", Critical, "unknown authority"),
        ("expired", "ca", Critical, "the certificate expired"),
        ("misnamed", "misnamed", Critical, "wrong name"),
        ("mislisted", "mislisted", Critical, "wrong name"),
    ] {
        for version in ["-tls1_2", "-tls1_3"] {
            let found = visit(&[read(shown)], &read("key"), &read(trusted), version).await;
            assert_found(&found, status, text);
        }
    }
}

#[tokio::test]
async fn a_common_name_does_not_escape_the_limits_of_its_authority() {
    let mut limited = wanted("Root", 900);
    let permitted_subtrees = vec![GeneralSubtree::DnsName("shop.example".to_owned())];
    limited.name_constraints =
        Some(NameConstraints { permitted_subtrees, excluded_subtrees: Vec::new() });
    let root = issue(limited, None);
    for is_ca in [IsCa::ExplicitNoCa, IsCa::Ca(BasicConstraints::Unconstrained)] {
        let mut unlisted = wanted("localhost", 90);
        (unlisted.subject_alt_names, unlisted.is_ca) = (Vec::new(), is_ca);
        let leaf = issue(unlisted, Some(&root));
        let url = serve_tls(&leaf, "HTTP/1.0 200 OK\r\n\r\n").await;
        assert_found(&run(trusting(&root.pem(), &url)).await, Critical, "no TLS");
    }
}

/// The URL of a server that hangs up without `close_notify`.
async fn serve_tls(holder: &Holder, answer: &'static str) -> String {
    let identity =
        Identity::from_pem(holder.pem().as_bytes(), holder.key().serialize_pem().as_bytes());
    let (acceptor, listener) =
        (identity.unwrap().acceptor(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("https://localhost:{}/", listener.local_addr().unwrap().port());
    tokio::spawn(async move {
        while let Result::Ok((stream, _)) = listener.accept().await {
            if let Result::Ok(stream) = acceptor.accept(stream).await {
                serve(stream, answer.as_bytes(), Then::HangUp).await;
            }
        }
    });
    url
}

#[tokio::test]
async fn an_answer_may_end_without_close_notify_but_not_short_of_its_length() {
    let own = issue(wanted("localhost", 90), None);
    for (answer, status, text) in [
        ("HTTP/1.0 200 OK\r\n\r\nwell", Ok, "HTTP 200"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nwell", Ok, "HTTP 200"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nwell", Critical, "broke off"),
        ("", Critical, "it closed the connection"),
    ] {
        let check = trusting(&own.pem(), &serve_tls(&own, answer).await);
        assert_found(&run(check.clone()).await, status, text);
        let seeking = CheckSpec { body_contains: Some("well".to_owned()), ..check };
        assert_found(&run(seeking).await, status, text);
    }
}
