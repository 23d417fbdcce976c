//! `roost login` and `roost logout`.

use std::io::{IsTerminal, stderr, stdin};
use std::net::Ipv4Addr;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::routing::get;
use roost_client::{Client, Error};
use roost_model::{LOGIN_PAGE, Login, LoginCode, Secret};
use roost_state::rows::SecretHash;
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::logins::{DEFAULT_SERVER, Logins, SavedLogin, origin_of};
use crate::process::print;

const PATIENCE: Duration = Duration::from_mins(10);
/// How long the browser gets to take its last page.
const LAST_WORDS: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Args)]
pub struct LoginArgs {
    /// The console's address [default: that of the last login, or else http://127.0.0.1:7080]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// For a browser on another machine, as over SSH: print the link, and read the code that the browser then shows
    #[arg(long)]
    no_browser: bool,
}

#[derive(Debug, clap::Args)]
pub struct LogoutArgs {
    /// The server that was signed in to [default: that of the last login]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
}

/// A code that a browser has brought, and the way to tell that browser what came of it.
type Delivery = (Secret, oneshot::Sender<(StatusCode, String)>);

#[derive(Deserialize)]
struct Brought {
    code: Secret,
}

pub async fn login(args: LoginArgs) -> Result<()> {
    let earlier = Logins::load()?.find(args.server.as_deref())?;
    let server = args.server.as_deref().or(earlier.as_ref().map(|it| it.server.as_str()));
    let server = origin_of(server.unwrap_or(DEFAULT_SERVER))?;
    let verifier = Secret::from(hex::encode(rand::random::<[u8; 32]>()));
    let link = format!("{server}{LOGIN_PAGE}?challenge={}", challenge_of(&verifier));

    let Login { caller, expires_at, lacks_refresh_token, .. } = match args.no_browser {
        true => redeem(&server, pasted_code(&link)?, &verifier).await?,
        false => through_loopback(&server, &link, &verifier).await?,
    };
    if let Some(earlier) = earlier {
        // Nothing holds its secret any longer, so it is harmless if this fails.
        let _or_it_expires = sign_out(&earlier).await;
    }
    if std::env::var_os("ROOST_TOKEN").is_some() {
        eprintln!("ROOST_TOKEN is set, and other commands use that token until you unset it.");
    }
    if lacks_refresh_token {
        eprintln!(
            "This session is short, because the identity provider gave no refresh token. An admin \
             can allow those at the provider, or try --oidc-consent on the servers."
        );
    }
    let role = caller.role.within(caller.groups.as_deref());
    print(format!("Signed in to {server} as {} ({role}) until {expires_at}.", caller.name))
}

pub async fn logout(args: LogoutArgs) -> Result<()> {
    let logins = Logins::load()?;
    let Some(login) = logins.find(args.server.as_deref())? else {
        return print("The command line is not signed in.");
    };
    let ended = sign_out(&login).await;
    logins.save(&login.server, None)?;
    ended.context("the login is forgotten here, but the server could not be told to end it")?;
    print(format!("Signed out of {}.", login.server))
}

async fn sign_out(login: &SavedLogin) -> Result<()> {
    match Client::new(&login.server, login.secret.clone())?.sign_out().await {
        Err(Error::Refused(problem)) if problem.status == 401 => Ok(()),
        other => Ok(other?),
    }
}

fn challenge_of(verifier: &Secret) -> String {
    SecretHash::of(verifier).into()
}

fn pasted_code(link: &str) -> Result<Secret> {
    eprintln!("Open this link in a browser, and paste the code that it shows:\n\n  {link}\n");
    let mut line = String::new();
    stdin().read_line(&mut line).context("cannot read the code")?;
    ensure!(!line.trim().is_empty(), "no code was given; run `roost login --no-browser` again");
    Ok(line.trim().into())
}

async fn through_loopback(server: &str, link: &str, verifier: &Secret) -> Result<Login> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .await
        .context("cannot wait for the browser on 127.0.0.1; try --no-browser")?;
    let link = format!("{link}&port={}", listener.local_addr()?.port());
    let (deliveries, mut delivered) = mpsc::channel::<Delivery>(1);
    // A code says which authority to believe, and any web page can reach this port. So a code is taken only from
    // a browser that has seen the link.
    let router = Router::new()
        .route(&format!("/{}", challenge_of(verifier)), get(receive))
        .route("/favicon.ico", get(async || StatusCode::NO_CONTENT))
        .with_state(deliveries);
    let (stop, stopped) = oneshot::channel::<()>();
    let serving = axum::serve(listener, router).with_graceful_shutdown(async move {
        let _sent_or_dropped = stopped.await;
    });
    let serving = tokio::spawn(serving.into_future());

    eprintln!(
        "Approve the login in your browser. If that is on another machine, use --no-browser."
    );
    eprintln!("\n  {link}\n");
    open_browser(&link);
    let delivery = timeout(PATIENCE, delivered.recv()).await.ok().flatten();
    let (code, browser) = delivery
        .context("the login was not approved within 10 minutes; run `roost login` again")?;
    let outcome = redeem(server, code, verifier).await;
    let _unless_it_has_gone = browser.send(match &outcome {
        Ok(_) => (StatusCode::OK, "The command line is signed in. You can close this tab.".into()),
        Err(error) => (StatusCode::BAD_REQUEST, format!("The login failed: {error:#}")),
    });
    drop((stop, delivered));
    let _or_too_slow = timeout(LAST_WORDS, serving).await;
    outcome
}

async fn receive(
    State(deliveries): State<mpsc::Sender<Delivery>>,
    Query(Brought { code }): Query<Brought>,
) -> (StatusCode, String) {
    let (answer, answered) = oneshot::channel();
    drop(deliveries.send((code, answer)).await);
    answered.await.unwrap_or_else(|_| (StatusCode::GONE, "This login is over.".to_owned()))
}

/// The link has been printed, so it does no harm if there is no browser.
fn open_browser(link: &str) {
    if !stderr().is_terminal() {
        return;
    }
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut command = Command::new(std::env::var_os("BROWSER").unwrap_or_else(|| usual.into()));
    command.arg(link).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    drop(command.spawn());
}

/// Trades the code for a sign-in, and saves that. Like a token, the code names the cloud's authority.
async fn redeem(server: &str, code: Secret, verifier: &Secret) -> Result<Login> {
    let client = Client::new(server, code.clone())?;
    let login: Login =
        client.post("sign-in/code", &LoginCode { code, verifier: verifier.clone() }).await?;
    Logins::load()?.save(server, Some(login.secret.clone()))?;
    Ok(login)
}
