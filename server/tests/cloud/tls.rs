//! TLS for agents, scripts and browsers, and to PostgreSQL.

use std::time::{Duration, SystemTime};

use roost_client::Client;
use roost_testkit::{Cloud, Port, Process, eventually};
use serde_json::json;

use crate::support::*;

test_on! { [sqlite]:
    the_wrong_scheme_and_a_cut_token_are_named,
    one_pasted_command_enrols_over_tls_and_no_other_cloud_is_believed,
    a_login_needs_no_certificate_and_takes_a_code_only_from_its_own_browser,
    the_operator_s_certificate_is_reloaded_and_a_broken_one_is_not,
}

test_on! { [own_postgres]: postgres_is_verified_over_tls }

/// A self-signed certificate for 127.0.0.1 that has so many days left, and its key.
pub fn certificate(days: u64) -> (String, String) {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut wanted = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    wanted.not_after = (SystemTime::now() + Duration::from_hours(days * 24)).into();
    (wanted.self_signed(&key).unwrap().pem(), key.serialize_pem())
}

/// A client that believes this certificate alone, as a browser that was given it would.
pub fn believing(certificate: &str) -> reqwest::Client {
    let only = reqwest::Certificate::from_pem(certificate.as_bytes()).unwrap();
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([only])
        .pool_max_idle_per_host(0)
        .build()
        .unwrap()
}

pub fn https(port: &Port) -> String {
    format!("https://{}", port.address())
}

async fn one_pasted_command_enrols_over_tls_and_no_other_cloud_is_believed(cloud: Cloud) {
    let secure = [Port::reserve(), Port::reserve()];
    let [mut a, b] = cloud
        .servers([
            &format!("a --secure-port {}", secure[0]),
            &format!("b --secure-port {}", secure[1]),
        ])
        .await;
    // With its plain port mistyped, only TLS leads to b.
    call(&a.api, "PATCH servers/b", json!({"port": 1})).await.unwrap();
    cloud.sandbox.write("token", format!("\u{feff}{}\r\n", cloud.agent_token().await.expose()));
    let mut agent = cloud
        .sandbox
        .run(&format!("agent --name web --server {} --token @token", https(&secure[0])));
    a.sees_agents_home(1).await;
    assert!(
        cloud
            .sandbox
            .read("data/failover-list.dat")
            .contains(&format!("127.0.0.1:1/{}", secure[1]))
    );

    a.process.kill();
    agent.stop().await;
    let _without_its_token = cloud.sandbox.run("agent --name web");
    b.sees_agents_on(1, "b").await;

    let admin = Client::new(&https(&secure[1]), cloud.token("admin").await).unwrap();
    let user = json!({"name": "ada", "password": "correct horse", "role": "viewer"});
    call(&admin, "POST users", user).await.unwrap();
    let browser = believing(&cloud.run("authority").succeeds().await);
    let sign_in = browser
        .post(https(&secure[1]) + "/api/v1/sign-in")
        .json(&json!({"name": "ada", "password": "correct horse"}));
    assert!(
        sign_in.send().await.unwrap().headers()["set-cookie"].to_str().unwrap().contains("Secure")
    );

    let other = sqlite().await;
    let foreign = other.token("agent").await;
    let misled = other.sandbox.run(&format!(
        "agent --name lost --server {} --token {}",
        https(&secure[1]),
        foreign.expose()
    ));
    assert!(misled.logs("cannot enrol").await.contains("cut short or another cloud's"));
}

async fn the_wrong_scheme_and_a_cut_token_are_named(cloud: Cloud) {
    let secure = Port::reserve();
    let a = cloud.server(&format!("a --secure-port {secure}")).await;
    let token = cloud.agent_token().await.expose();
    let mistakes = [
        (secure.url(), token, "This port speaks TLS"),
        (https(&a.port), token, "that port speaks plain HTTP"),
        (https(&secure), &token[..token.len() - 1], "the token is cut short"),
        (https(&secure), &token[..20], "the token is cut short"),
    ];
    for (url, token, cause) in mistakes {
        let mut agent =
            cloud.sandbox.run(&format!("agent --name web --server {url} --token {token}"));
        let said = agent.logs("cannot enrol").await;
        assert!(said.contains(cause), "{said}");
        agent.stop().await;

        let said = Client::new(&url, token.into()).unwrap().status().await.unwrap_err().explained();
        assert!(said.contains(cause), "{said}");
    }
}

async fn a_login_needs_no_certificate_and_takes_a_code_only_from_its_own_browser(cloud: Cloud) {
    let secure = Port::reserve();
    let a = cloud.server(&format!("a --secure-port {secure}")).await;
    let ada = signed_in(&a, "ada", "operator").await;
    let run = |line: &str| {
        let mut command = cloud.sandbox.command(line);
        command.env("XDG_CONFIG_HOME", cloud.sandbox.path("config"));
        Process::spawn(line, command)
    };
    let mut login = run(&format!("login --server {}", https(&secure)));
    let link = login.logs("?challenge=").await;
    let (challenge, port) = link.split_once("&port=").unwrap();

    let browser = reqwest::Client::builder().no_proxy().build().unwrap();
    let stray = browser.get(format!("http://127.0.0.1:{port}/?code=of.another-cloud"));
    assert_eq!(status_of(stray).await, 404);
    let approval = json!({"challenge": challenge, "port": port.parse::<u16>().unwrap()});
    let next = call(&ada, "POST me/logins", approval).await.unwrap();
    assert_eq!(status_of(browser.get(next["url"].as_str().unwrap())).await, 200);

    assert_has(&login.succeeds().await, "as ada (operator)");
    run("servers").succeeds().await;
    assert_has(&run("logout").succeeds().await, "Signed out of https://");
}

async fn the_operator_s_certificate_is_reloaded_and_a_broken_one_is_not(cloud: Cloud) {
    let (secure, [old, new]) = (Port::reserve(), [30, 60].map(certificate));
    for (name, text) in [("chain.pem", &old.0), ("key.pem", &old.1), ("trusted.pem", &old.0)] {
        cloud.sandbox.write(name, text.replace('\n', "\r\n"));
    }
    let a = cloud
        .server(&format!("a --secure-port {secure} --tls-cert chain.pem --tls-key key.pem"))
        .await;
    let mut command =
        cloud.sandbox.command(&format!("agent --name web --server {}", https(&secure)));
    command
        .env("SSL_CERT_FILE", "trusted.pem")
        .env("ROOST_TOKEN", cloud.agent_token().await.expose());
    let _agent = Process::spawn("web", command);
    let before = a.sees_agents_home(1).await;
    let livez = https(&secure) + "/livez";

    cloud.sandbox.write("chain.pem", &new.0);
    a.process.logs("keeping the present certificate").await;
    believing(&old.0).get(&livez).send().await.unwrap();

    cloud.sandbox.write("key.pem", &new.1);
    let browser = believing(&new.0);
    eventually("the new certificate is served", || browser.get(&livez).send(), |_| true).await;
    assert_eq!(a.api.agent("web").await.unwrap().since, before[0].since, "the link has held");
}

async fn postgres_is_verified_over_tls(mut cloud: Cloud) {
    let [(right, key), (wrong, _)] = [30; 2].map(certificate);
    cloud.database.postgres().demand_tls(&right, &key).await;
    cloud.sandbox.write("right.pem", right);
    cloud.sandbox.write("wrong.pem", wrong);
    let plain = cloud.database.url.clone();

    for (options, cause) in [
        ("sslmode=disable", "no encryption"),
        ("sslmode=verify-full&sslrootcert=wrong.pem", "certificate"),
    ] {
        cloud.database.url = format!("{plain}?{options}");
        cloud.run("token create --name t --role viewer").fails_with(cause).await;
    }
    cloud.database.url = format!("{plain}?sslmode=verify-full&sslrootcert=right.pem");
    cloud.server("a").await.sees_master("a").await;
}
