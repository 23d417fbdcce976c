//! E-mail, against a real SMTP server.

use std::fs;

use roost_model::{AlertKind, DeliveryState, Notification};
use roost_testkit::{Cloud, MailServer, Server, eventually};
use serde_json::{Value, json};

use crate::support::*;

test_on! { [sqlite]:
    a_password_goes_over_starttls_and_implicit_tls_to_a_server_that_is_trusted,
    a_refused_or_slow_recipient_holds_up_no_other_and_nobody_gets_it_twice,
}

async fn put_mail(server: &Server, url: &str, to: &[&str]) {
    let spec = json!({"kind": "email", "url": url, "from": "roost@example.com", "to": to});
    put(server, "destinations/mail", spec).await;
}

async fn a_password_goes_over_starttls_and_implicit_tls_to_a_server_that_is_trusted(cloud: Cloud) {
    let [trusted, stranger] = ["trusted.pem", "stranger.pem"].map(|name| {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let path = cloud.sandbox.path(name);
        fs::write(&path, made.cert.pem() + &made.signing_key.serialize_pem()).unwrap();
        path.to_str().unwrap().to_owned()
    });
    let server = cloud.server_with("a", |command| _ = command.env("SSL_CERT_FILE", &trusted)).await;
    let test = async |url: String| -> Value {
        put_mail(&server, &url, &["ops@example.com"]).await;
        call(&server.api, "POST destinations/mail/test", json!({})).await.unwrap()
    };

    for (tls, scheme, query) in [("starttls", "smtp", "?tls=required"), ("implicit", "smtps", "")] {
        let start = async |certificate| {
            MailServer::with(&[
                "--tls",
                tls,
                "--certificate",
                certificate,
                "--password",
                "p@ss word",
            ])
            .await
        };
        let url = |mail: &MailServer, password| {
            format!("{scheme}://roost:{password}@localhost:{}{query}", mail.port.number())
        };
        let (mail, impostor) = (start(&trusted).await, start(&stranger).await);
        let answer = test(url(&mail, "p%40ss%20word")).await;
        assert_eq!(answer["delivered"], true, "{answer}");
        assert_has(test(url(&mail, "wrong")).await["answer"].as_str().unwrap(), "SMTP 535");
        assert_has(
            test(url(&impostor, "p%40ss%20word")).await["answer"].as_str().unwrap(),
            "certificate",
        );
        assert_eq!((mail.messages().len(), impostor.messages().len()), (1, 0));
    }

    // The resolver takes 127.1 for the same server, and Roost takes it for the name of another host.
    let plain = MailServer::with(&["--password", "secret"]).await;
    let url = |host| format!("smtp://roost:secret@{host}:{}", plain.port.number());
    assert_has(test(url("127.1")).await["answer"].as_str().unwrap(), "STARTTLS");
    assert_eq!(test(url("127.0.0.1")).await["delivered"], true);
}

async fn a_refused_or_slow_recipient_holds_up_no_other_and_nobody_gets_it_twice(cloud: Cloud) {
    let (server, mail) = (cloud.server("a").await, MailServer::start().await);
    let (target, _receiver) = watch_shop(&server).await;
    let to = ["550@example.com", "452@example.com", "ops@example.com", "slow@example.com"];
    put_mail(&server, &format!("smtp://{}", mail.port.address()), &to).await;
    put(&server, "rules/mail", json!({"destination": "mail", "query": "check:shop"})).await;

    target.answer_with(503);
    let delivery = |log: &Vec<Notification>, to: &str| {
        log.iter().find(|it| it.recipient.as_deref() == Some(to)).map(|it| it.delivery)
    };
    let is_confirmed =
        |log: &Vec<Notification>| delivery(log, to[3]) == Some(DeliveryState::Delivered);
    let log =
        eventually("the slow one is confirmed", || server.api.all("notifications"), is_confirmed)
            .await;

    use DeliveryState::{Delivered, Failed, Pending};
    assert_eq!(to.map(|to| delivery(&log, to).unwrap()), [Failed, Pending, Delivered, Delivered]);
    let copies =
        |to| mail.messages().iter().filter(|it| it.contains(&format!("X-RcptTo: {to}"))).count();
    assert_eq!(to.map(copies), [0, 0, 1, 1]);
    until_open(&server, &[AlertKind::Check, AlertKind::DeliveryFailing]).await;
}
