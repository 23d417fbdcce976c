//! The http check and `fetch`, beside curl.

use std::collections::BTreeSet;
use std::io::Read;
use std::time::Duration;

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use roost_model::CheckStatus::{Critical, Ok, Warning};
use roost_model::web_url;
use roost_model::{CheckKind, CheckSpec};
use roost_probe::fetch;
use roost_testkit::{Port, Target};

use crate::support::Then::{HangUp, StayOpen};
use crate::support::*;

fn plain(server: &Canned) -> CheckSpec {
    spec(CheckKind::Http, server.url())
}

fn seeking(text: &str, server: &Canned) -> CheckSpec {
    CheckSpec { body_contains: Some(text.to_owned()), ..plain(server) }
}

#[tokio::test]
async fn http_judges_status_body_and_latency_with_one_request_each() {
    let target = Target::start().await;
    let http = || spec(CheckKind::Http, target.port.url());

    let matched = run(CheckSpec { body_contains: Some("well".to_owned()), ..http() }).await;
    assert_found(&matched, Ok, "HTTP 200 OK");
    assert_eq!(metric_names(&matched), ["latency"]);
    assert_found(
        &run(CheckSpec { body_contains: Some("ill".to_owned()), ..http() }).await,
        Critical,
        "lacks \"ill\"",
    );
    assert_found(&run(CheckSpec { expect_status: Some(204), ..http() }).await, Critical, "not 204");
    assert_found(&run(CheckSpec { latency_ms: ALWAYS, ..http() }).await, Warning, "took");
    target.answer_with(503);
    assert_found(&run(http()).await, Critical, "HTTP 503");
    assert_found(&run(CheckSpec { expect_status: Some(503), ..http() }).await, Ok, "HTTP 503");
    assert_eq!(target.requests(), 6);

    target.hang();
    assert_found(
        &run(CheckSpec { timeout_ms: Some(200), ..http() }).await,
        Critical,
        "timed out after 200 ms",
    );
}

#[tokio::test]
async fn a_sloppy_answer_that_curl_reads_is_read() {
    let cookies = "Set-Cookie: a=b\r\n".repeat(300);
    for answer in [
        "HTTP/1.0 200 OK\r\n\r\nwell",
        "HTTP/1.1 200\r\n\r\nwell",
        "HTTP/1.1 200 OK\nContent-Length: 4\n\nwell",
        "HTTP/1.1 200 Très bien\r\nServer: café\r\n\r\nwell",
        "HTTP/1.1 200 OK\r\nX-Long: one\r\n\ttwo\r\n\r\nwell",
        "HTTP/1.1 200 OK\r\nServer : a\r\nTwo words: b\r\nX-Odd: \x01\r\n\r\nwell",
        "HTTP/1.1 200 OK\r\nContent-Length: 4\r\nContent-Length: 4\r\n\r\nwell, and more",
        "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\n\r\nwell",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n\
         2;x=y\r\nwe\r\n2\r\nll\r\n0\r\nX-Sum: 1\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Encoding: UTF-8\r\n\r\nwell",
        "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\nwell",
        &format!("HTTP/1.1 200 OK\r\n{cookies}X-Big: {}\r\n\r\nwell", "x".repeat(70_000)),
    ] {
        let server = Canned::start(answer, HangUp).await;
        assert_eq!(curl(&[&server.url()]).await.as_deref(), Result::Ok("well"), "{answer}");
        assert_found(&run(plain(&server)).await, Ok, "HTTP 200");
        assert_found(&run(seeking("well", &server)).await, Ok, "HTTP 200");
    }
}

#[tokio::test]
async fn a_broken_answer_that_curl_refuses_is_critical_and_its_url_is_not_repeated() {
    for (answer, cause) in [
        ("", "no HTTP answer"),
        ("SSH-2.0-OpenSSH_9.2\r\n", "no HTTP answer"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nwell", "the body broke off"),
        (
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nwell\r\n",
            "the body broke off",
        ),
    ] {
        let server = Canned::start(answer, HangUp).await;
        let url = format!("{}hunter2?key=hunter2", server.url());
        assert!(curl(&[&url]).await.is_err(), "{answer}");
        let found = run(CheckSpec { target: url, ..seeking("well", &server) }).await;
        assert_found(&found, Critical, cause);
        assert!(!found.output.contains("hunter2"), "{found:?}");
        assert_found(&run(plain(&server)).await, Critical, cause);
    }
    let closed = Port::reserve();
    let refusal = run(spec(CheckKind::Http, format!("{}/hunter2", closed.url()))).await.output;
    let expected = format!("cannot connect to {}: Connection refused", closed.address());
    assert!(refusal.starts_with(&expected), "{refusal}");
}

#[tokio::test]
async fn a_body_that_never_ends_is_read_only_as_far_as_it_is_needed() {
    for answer in [
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nwell\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\nwell",
        "HTTP/1.0 200 OK\r\n\r\nwell",
    ] {
        let mut server = Canned::start(answer, StayOpen).await;
        assert_found(&run(plain(&server)).await, Ok, "HTTP 200");
        assert_found(&run(seeking("well", &server)).await, Ok, "HTTP 200");
        let never = CheckSpec { timeout_ms: Some(1_000), ..seeking("ill", &server) };
        assert_found(&run(never).await, Critical, "timed out after 1 s");
        for _each_connection_is_closed in 0..3 {
            server.requests.recv().await.unwrap();
        }
    }
}

#[tokio::test]
async fn text_is_found_in_any_charset_and_compression() {
    let page = &b"<p>caf\xe9</p>"[..];
    let packed = |mut encoder: Box<dyn Read>| {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    };
    let level = Compression::default();
    for (coding, body) in [
        ("identity", page.to_vec()),
        ("identity", "<p>café</p>".into()),
        ("gzip", packed(Box::new(GzEncoder::new(page, level)))),
        ("deflate", packed(Box::new(ZlibEncoder::new(page, level)))),
        ("deflate", packed(Box::new(DeflateEncoder::new(page, level)))),
        ("br", [b"\x0b\x05\x80", page, b"\x03"].concat()),
    ] {
        let head = format!(
            "HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=ISO-8859-1\r\n\
             Content-Encoding: {coding}\r\n\r\n"
        );
        let server = Canned::start([head.as_bytes(), &body].concat(), HangUp).await;
        assert!(curl(&["--compressed", &server.url()]).await.unwrap().starts_with("<p>caf"));
        assert_found(&run(seeking("<p>café", &server)).await, Ok, "HTTP 200");
        assert_found(&run(seeking("cafe", &server)).await, Critical, "lacks");
    }
}

#[tokio::test]
async fn a_request_is_the_one_that_curl_sends() {
    let mut server = Canned::start("HTTP/1.1 204 No Content\r\n\r\n", HangUp).await;
    let (url, check) = (server.url(), plain(&server));
    let some = |text: &str| Some(text.to_owned());
    let headers = [("X-Key", "café"), ("Host", "shop.example"), ("Content-Type", "text/xml")];
    let headers = Some(headers.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
    for (spec, flags) in [
        (check.clone(), ""),
        (CheckSpec { method: some("HEAD"), ..check.clone() }, "--head"),
        (CheckSpec { body: some("a=é"), ..check.clone() }, "--data a=é"),
        (CheckSpec { username: some("ann"), password: some("p:é"), ..check.clone() }, "-u ann:p:é"),
        (
            CheckSpec { method: some("PUT"), body: some("<a/>"), headers, ..check.clone() },
            "-X PUT -H X-Key:café -H Host:shop.example -H Content-Type:text/xml --data <a/>",
        ),
    ] {
        let mut lines = async || -> BTreeSet<String> {
            let request = server.requests.recv().await.unwrap().replace(": ", ":");
            let is_own =
                |line: &&str| line.starts_with("User-Agent") || line.starts_with("Connection");
            request.lines().filter(|line| !is_own(line)).map(str::to_owned).collect()
        };
        assert_found(&run(spec).await, Ok, "HTTP 204");
        let ours = lines().await;
        curl(&Vec::from_iter(flags.split_whitespace().chain([url.as_str()]))).await.unwrap();
        assert_eq!(ours, lines().await);
    }

    // A named secret is filled in after the check was validated.
    let headers = Some([("X-Key".to_owned(), "hunter2\r\nA: b".to_owned())].into());
    let found = run(CheckSpec { headers, ..check }).await;
    assert_found(&found, Critical, "header value");
    assert!(!found.output.contains("hunter2"), "{found:?}");
}

#[tokio::test]
async fn a_redirect_is_the_answer() {
    let elsewhere = Target::start().await;
    let answer = format!("HTTP/1.1 302 Found\r\nLocation: {}\r\n\r\n", elsewhere.port.url());
    assert_found(&run(plain(&Canned::start(answer, HangUp).await)).await, Ok, "HTTP 302");
    assert_eq!(elsewhere.requests(), 0);
}

#[tokio::test]
async fn for_fetch_the_status_is_the_answer_whatever_the_body_does() {
    let head = "HTTP/1.1 429 Slow down\r\nRetry-After: 7\r\nContent-Length: 99999\r\n\r\n";
    for (sent, then, read) in [(4, HangUp, 4), (4, StayOpen, 4), (9_000, StayOpen, 4_096)] {
        let mut server = Canned::start(format!("{head}{}", "x".repeat(sent)), then).await;
        let headers = [("content-type", "application/json".to_owned())];
        let url = web_url(&server.url()).unwrap();
        let answer = fetch(&url, &headers, Some(b"{}".into())).await.unwrap();

        assert_eq!((answer.status.as_u16(), answer.body.len()), (429, read));
        assert_eq!(answer.retry_after, Some(Duration::from_secs(7)));
        let request = server.requests.recv().await.unwrap();
        assert!(request.starts_with("POST / ") && request.ends_with("\r\n{}"), "{request}");
        assert!(request.contains("\ncontent-type: application/json\r"), "{request}");
    }
}
