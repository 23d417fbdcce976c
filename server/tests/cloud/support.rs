//! What the tests of several topics share.

use std::fmt::Debug;
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use reqwest::{Method, RequestBuilder};
use roost_client::Error;
use roost_link::{Frame, ServerFrame};
use roost_model::{
    Agent, Alert, AlertKind, CheckSpec, DeliveryState, Handover, Master, Move, MoveCause, Notice,
    Notification, Problem, RunsOn, TermCause,
};
use roost_store::{FEWEST_CONNECTIONS, Store};
use roost_testkit::{Cloud, Port, Receiver, Server, Target, Wanted, eventually, until};
use serde_json::{Value, json};

pub const ROOST: &str = env!("CARGO_BIN_EXE_roost");

/// Longer than a lease of 2 s: a verdict that was going to come has come by then.
pub const PAST_A_SHORT_LEASE: Duration = Duration::from_secs(3);

pub async fn sqlite() -> Cloud {
    Cloud::new(ROOST, Wanted::Sqlite).await
}

pub async fn postgres() -> Cloud {
    Cloud::new(ROOST, Wanted::Postgres).await
}

/// For a test that stops PostgreSQL, sets it up differently, or looks at all its locks or clients.
pub async fn own_postgres() -> Cloud {
    Cloud::new(ROOST, Wanted::OwnPostgres).await
}

/// Probes a target from every agent, as often as a check can.
pub fn http_check(target: &Target) -> CheckSpec {
    let (target, timeout_ms) = (target.port.url(), Some(120_000));
    CheckSpec { target, interval_ms: 100, timeout_ms, ..CheckSpec::default() }
}

pub async fn open_store(cloud: &Cloud) -> Store {
    Store::open(&cloud.database.url.parse().unwrap(), FEWEST_CONNECTIONS).await.unwrap()
}

/// Opens a link with an agent's first frame, demands a welcome, and says no more.
pub async fn welcomed(server: &Server, first: String) -> impl Sized + use<> {
    let url = format!("ws://{}{}", server.port.address(), roost_link::PATH);
    let (mut link, _) = tokio_tungstenite::connect_async(url).await.unwrap();
    link.send(first.into()).await.unwrap();
    let answer = ServerFrame::decode(link.next().await.unwrap().unwrap().to_text().unwrap());
    assert!(matches!(answer, Ok(ServerFrame::Welcome(_))), "{answer:?}");
    link
}

/// A request with no token, such as `GET /livez`.
pub fn request(port: &Port, line: &str) -> RequestBuilder {
    let (method, path) = line.split_once(' ').unwrap();
    let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(30));
    http.build().unwrap().request(method.parse().unwrap(), port.url() + path)
}

pub async fn status_of(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

pub async fn probe(server: &Server, path: &str) -> u16 {
    status_of(request(&server.port, &format!("GET {path}"))).await
}

/// Calls the API in plain JSON, as an outside script would: `PATCH servers/a`.
pub async fn call(api: &roost_client::Client, line: &str, body: Value) -> Result<Value, Error> {
    let (method, path) = line.split_once(' ').unwrap();
    api.send(method.parse::<Method>().unwrap(), path, &body).await
}

#[track_caller]
pub fn assert_refused(answer: Result<impl Debug, Error>, status: u16, cause: &str) -> Problem {
    match answer {
        Err(Error::Refused(problem))
            if problem.status == status && problem.detail.contains(cause) =>
        {
            problem
        }
        other => panic!("expected {status} with {cause:?}, and got {other:?}"),
    }
}

pub async fn hand_over(through: &Server, to: &str) -> Result<Master, Error> {
    through.api.hand_over(&Handover { to: to.parse().unwrap(), reason: None }).await
}

/// Why each term began, oldest first.
pub async fn term_causes(server: &Server) -> Vec<TermCause> {
    server.api.terms().await.unwrap().iter().rev().map(|term| term.cause).collect()
}

/// Demands that no server has ever been judged dead, and that the first master still is.
pub async fn assert_nobody_was_deposed(server: &Server) {
    assert_eq!(server.api.events("kind:server_down").await.unwrap(), []);
    assert_eq!(term_causes(server).await, [TermCause::First]);
}

pub async fn moves(server: &Server, cause: MoveCause) -> Vec<Move> {
    let all: Vec<Move> = server.api.all("moves").await.unwrap();
    all.into_iter().filter(|arrival| arrival.cause == cause).collect()
}

/// Each agent's failover list, as `a b c`.
pub fn lists(agents: &[Agent]) -> Vec<String> {
    let words = |agent: &Agent| {
        agent.failover_list.iter().map(|s| s.as_str()).collect::<Vec<_>>().join(" ")
    };
    agents.iter().map(words).collect()
}

/// How many agents each server has, in order of the servers' names.
pub async fn loads(server: &Server) -> Vec<usize> {
    server.api.servers().await.unwrap().iter().map(|server| server.agent_count).collect()
}

/// All that the overview has to say.
pub async fn findings(server: &Server) -> Result<String, Error> {
    Ok(server.api.overview().await?.findings.into_iter().map(|f| f.text + "\n").collect())
}

/// The open alerts, in order of kind.
pub async fn open_alerts(server: &Server) -> Result<Vec<Alert>, Error> {
    let mut open: Vec<Alert> = server.api.all("alerts?q=is:open").await?;
    open.sort_by_key(|alert| alert.subject.kind);
    Ok(open)
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

pub fn notices(receiver: &Receiver) -> Vec<Notice> {
    receiver.calls().iter().map(|call| serde_json::from_str(&call.body).unwrap()).collect()
}

pub async fn until_told(receiver: &Receiver, count: usize) -> Vec<Notice> {
    until("the receiver is told", || notices(receiver), |all| all.len() >= count).await
}

pub async fn until_delivered(server: &Server, count: usize) -> Vec<Notification> {
    let are_delivered = |log: &Vec<Notification>| {
        log.iter().filter(|line| line.delivery == DeliveryState::Delivered).count() == count
    };
    eventually("the log has them delivered", || server.api.all("notifications"), are_delivered)
        .await
}

pub async fn put(server: &Server, path: &str, body: Value) -> Value {
    call(&server.api, &format!("PUT {path}"), body).await.unwrap()
}

/// A monitor named `shop`, and a rule that sends its alerts to the receiver.
pub async fn watch_shop(server: &Server) -> (Target, Receiver) {
    let (target, receiver) = (Target::start().await, Receiver::start().await);
    server
        .api
        .put_check("shop", &CheckSpec { runs_on: RunsOn::Cloud, ..http_check(&target) })
        .await
        .unwrap();
    put(
        server,
        "rules/hook",
        json!({"webhook": receiver.port.url(), "query": "check:shop", "secret": "key"}),
    )
    .await;
    (target, receiver)
}

/// What a receiver has been told, as `firing critical`.
pub fn states(receiver: &Receiver) -> Vec<String> {
    notices(receiver).iter().map(|it| format!("{} {}", it.state, it.severity)).collect()
}

/// Waits until exactly these kinds of alert are open, in order of kind.
pub async fn until_open(server: &Server, kinds: &[AlertKind]) -> Vec<Alert> {
    let are_these =
        |open: &Vec<Alert>| open.iter().map(|alert| alert.subject.kind).eq(kinds.iter().copied());
    eventually(&format!("exactly {kinds:?} are open"), || open_alerts(server), are_these).await
}

/// Makes a user, and returns the API as it is for them once they have signed in.
pub async fn signed_in(server: &Server, name: &str, role: &str) -> roost_client::Client {
    let password = "long enough";
    let user = json!({"name": name, "password": password, "role": role});
    call(&server.api, "POST users", user).await.unwrap();
    let sign_in = request(&server.port, "POST /api/v1/sign-in");
    let answer = sign_in.json(&json!({"name": name, "password": password})).send().await.unwrap();
    let cookie = answer.headers()["set-cookie"].to_str().unwrap();
    server.api_for(&cookie.split(['=', ';']).nth(1).unwrap().into())
}
