//! Reaching a host: by address and by name, with the system's real resolver and a name server of our own.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use roost_model::CheckStatus::{Critical, Ok};
use roost_model::web_url;
use roost_model::{CheckKind, CheckSpec};
use roost_probe::fetch;
use roost_testkit::{Port, Target, until};
use tokio::net::{TcpSocket, TcpStream, UdpSocket};
use tokio::task::JoinSet;

use crate::support::*;

const WELL: &str = "HTTP/1.0 200 OK\r\n\r\nwell";

#[tokio::test]
async fn tcp_tells_an_open_port_from_a_closed_one() {
    let (target, closed) = (Target::start().await, Port::reserve());
    assert_found(&run(spec(CheckKind::Tcp, target.port.address())).await, Ok, "connected");
    assert_found(&run(spec(CheckKind::Tcp, closed.address())).await, Critical, "refused");
}

/// Knows `shop.corp.test`, and never answers for a name that begins with `slow`. It returns those.
async fn become_the_name_server(hosts: &str) -> Arc<Mutex<BTreeSet<Vec<u8>>>> {
    let folder = tempfile::tempdir().unwrap();
    for (file, text) in [
        ("resolv.conf", "nameserver 127.0.0.1\nsearch corp.test\noptions timeout:30 attempts:5"),
        ("nsswitch.conf", "hosts: files dns"),
        ("hosts", hosts),
    ] {
        let path = folder.path().join(file);
        std::fs::write(&path, format!("{text}\n")).unwrap();
        sh(&format!("mount --bind {} /etc/{file}", path.display())).await;
    }
    let socket = UdpSocket::bind("127.0.0.1:53").await.unwrap();
    let unanswered = Arc::<Mutex<BTreeSet<_>>>::default();
    let noted = Arc::clone(&unanswered);
    tokio::spawn(async move {
        let mut packet = [0; 512];
        while let Result::Ok((length, asker)) = socket.recv_from(&mut packet).await {
            let (id, question) = (&packet[..2], &packet[12..length]);
            let (name, kind) = question.split_at(question.len() - 4);
            let (code, record): (u8, &[u8]) = match (name, kind[1]) {
                _ if name[1..].starts_with(b"slow") => {
                    noted.lock().insert(name.to_vec());
                    continue;
                }
                (b"\x04shop\x04corp\x04test\0", 1) => {
                    (0, b"\xc0\x0c\0\x01\0\x01\0\0\0\0\0\x04\x7f\0\0\x01")
                }
                (b"\x04shop\x04corp\x04test\0", _) => (0, b""),
                _no_such_name => (3, b""),
            };
            let header = [0x81, 0x80 | code, 0, 1, 0, u8::from(!record.is_empty()), 0, 0, 0, 0];
            socket.send_to(&[id, &header, question, record].concat(), asker).await.unwrap();
        }
    });
    unanswered
}

/// curl, both kinds of check and a webhook all reach it.
async fn assert_reached(authority: &str) {
    let (url, soon) = (format!("http://{authority}/"), Some(9_000));
    let (curl, http, tcp) = tokio::join!(
        async { curl(&["--connect-timeout", "9", &url]).await },
        run(CheckSpec { timeout_ms: soon, ..spec(CheckKind::Http, &url) }),
        run(CheckSpec { timeout_ms: soon, ..spec(CheckKind::Tcp, authority) }),
    );
    assert_eq!(curl.unwrap(), "well");
    assert_found(&http, Ok, "HTTP 200");
    assert_found(&tcp, Ok, "connected");
    assert_eq!(fetch(&web_url(&url).unwrap(), &[], None).await.unwrap().body, b"well");
}

#[tokio::test]
async fn every_address_of_a_name_is_tried() {
    if !is_isolated("names::every_address_of_a_name_is_tried").await {
        return;
    }
    become_the_name_server("::1 both\n127.0.0.1 both many\n127.0.0.2 many\n127.0.0.3 many").await;
    let _only_on_ipv6 = Canned::at("[::1]:81", WELL, Then::HangUp).await;
    let _only_on_ipv4 = Canned::at("127.0.0.1:82", WELL, Then::HangUp).await;
    let _the_last = Canned::at("127.0.0.3:83", WELL, Then::HangUp).await;
    // A listener whose queue is full answers nobody.
    let silent = TcpSocket::new_v4().unwrap();
    silent.bind("127.0.0.1:83".parse().unwrap()).unwrap();
    let _silent = (silent.listen(0).unwrap(), TcpStream::connect("127.0.0.1:83").await.unwrap());

    for authority in ["[::1]:81", "both:81", "both:82", "shop:82", "many:83"] {
        assert_reached(authority).await;
    }
    for (kind, target) in [(CheckKind::Http, "http://typo/hunter2"), (CheckKind::Tcp, "typo:80")] {
        assert_found(&run(spec(kind, target)).await, Critical, "cannot resolve typo:80: ");
    }
}

#[test]
fn slow_names_hold_up_only_their_own_checks() {
    // As few blocking threads as the real program has.
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.max_blocking_threads(32).enable_all().build().unwrap().block_on(async {
        if !is_isolated("names::slow_names_hold_up_only_their_own_checks").await {
            return;
        }
        let unanswered = become_the_name_server("").await;
        let _shop = Canned::at("127.0.0.1:80", WELL, Then::HangUp).await;
        let mut waiting = JoinSet::new();
        for n in 0..40 {
            let webhook = web_url(&format!("http://slow-webhook-{n}")).unwrap();
            waiting.spawn(async move { drop(fetch(&webhook, &[], None).await) });
            let http = spec(CheckKind::Http, format!("http://slow-http-{n}"));
            let tcp = spec(CheckKind::Tcp, format!("slow-tcp-{n}:80"));
            waiting.spawn(async { drop(tokio::join!(run(http), run(tcp))) });
        }
        until("all are being looked up", || unanswered.lock().len(), |names| *names == 120).await;

        assert_reached("shop:80").await;
        // The database's driver looks names up in the runtime's own pool.
        tokio::net::lookup_host("shop:5432").await.unwrap().next().unwrap();

        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let before = threads();
        for _run in 0..20 {
            let hasty = CheckSpec { timeout_ms: Some(1), ..spec(CheckKind::Tcp, "slow-tcp-0:80") };
            assert_found(
                &run(hasty).await,
                Critical,
                "timed out after 1 ms resolving slow-tcp-0:80",
            );
        }
        assert!(threads() <= before, "a run that timed out left a thread behind");
    });
}
