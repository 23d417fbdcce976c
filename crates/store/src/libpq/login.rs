//! Opens a session on one host: it agrees on TLS, and proves who the user is.

use std::io;

use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{
    ChannelBinding, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256,
};
use postgres_protocol::message::frontend;
use roost_model::Secret;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpStream, UnixStream};

use super::target::{Host, Target};
use super::tls::{Binding, Mode};
use super::wire::{Failure, NOT_YET, Stream, not_postgres};
use super::{passfile, wire};

/// What a server asks of a client that is signing in.
const DONE: u32 = 0;
const PASSWORD: u32 = 3;
const MD5: u32 = 5;
const SASL: u32 = 10;
const SASL_CONTINUE: u32 = 11;
const SASL_FINAL: u32 = 12;

const UNBOUND: &str =
    "channel_binding=require needs TLS, and a password that is checked with SCRAM";

type Session = Box<dyn Stream>;

pub struct Login<'a> {
    pub target: &'a Target,
    pub host: &'a Host,
    pub application_name: &'a str,
}

impl Login<'_> {
    /// Returns the stream just after the server has accepted the user.
    pub async fn run(&self) -> Result<Session, Failure> {
        // A Unix socket has no TLS, whatever the mode.
        if let Some(path) = self.host.socket() {
            return self.sign_in(Box::new(UnixStream::connect(path).await?), None).await;
        }
        let mode = self.target.tls.mode;
        let (stream, is_tls) = self.dial(mode >= Mode::Prefer).await?;
        let first = match self.attempt(stream, is_tls).await {
            Ok(session) => return Ok(session),
            Err(failure) => failure,
        };

        // These two modes try the other way if the first has failed.
        let has_another_way = mode == Mode::Allow || (mode == Mode::Prefer && is_tls);
        if !has_another_way || first.code == NOT_YET {
            return Err(first);
        }
        match self.dial(!is_tls).await {
            Ok((stream, is_now_tls)) if is_now_tls != is_tls => {
                self.attempt(stream, is_now_tls).await.map_err(|second| both(first, second))
            }
            _ => Err(first),
        }
    }

    /// Also says whether the server has agreed to TLS.
    async fn dial(&self, asks_for_tls: bool) -> Result<(TcpStream, bool), Failure> {
        let mut stream =
            self.target.tcp.dial(&self.host.name, self.host.address, self.host.port()).await?;
        if !asks_for_tls {
            return Ok((stream, false));
        }
        wire::send(&mut stream, |message| {
            frontend::ssl_request(message);
            Ok(())
        })
        .await?;
        match stream.read_u8().await? {
            b'S' => Ok((stream, true)),
            b'N' if self.target.tls.mode < Mode::Require => Ok((stream, false)),
            b'N' => Err(Failure::new("the server does not offer TLS, and sslmode demands it")),
            b'E' => Err(Failure::new("the server sent an error when it was asked for TLS")),
            _ => Err(not_postgres().into()),
        }
    }

    async fn attempt(&self, stream: TcpStream, is_tls: bool) -> Result<Session, Failure> {
        if !is_tls {
            return self.sign_in(Box::new(stream), None).await;
        }
        let (stream, digest) = self.target.tls.handshake(&self.host.name)?.run(stream).await?;
        self.sign_in(Box::new(stream), Some(digest)).await
    }

    /// `digest` is that of the server's certificate, if the session is encrypted.
    async fn sign_in(
        &self,
        mut stream: Session,
        digest: Option<Vec<u8>>,
    ) -> Result<Session, Failure> {
        let Target { user, database, options, tls, .. } = self.target;
        // A pooler refuses parameters that it does not know, so these are no more than psql sends.
        let mut parameters = vec![
            ("user", user.as_str()),
            ("database", database.as_str()),
            ("application_name", self.application_name),
            ("client_encoding", "UTF8"),
        ];
        parameters.extend(options.as_deref().map(|options| ("options", options)));
        wire::send(&mut stream, |message| frontend::startup_message(parameters, message)).await?;

        let (request, data) = next_request(&mut stream).await?;
        match request {
            SASL => self.prove_with_scram(&mut stream, &data, digest).await?,
            _ if tls.binding == Binding::Require => return Err(Failure::new(UNBOUND)),
            DONE => return Ok(stream),
            PASSWORD | MD5 => {
                let mut proof = self.password()?.expose().to_owned();
                if request == MD5 {
                    let salt = data.try_into().map_err(|_| not_postgres())?;
                    proof = md5_hash(user.as_bytes(), proof.as_bytes(), salt);
                }
                wire::send(&mut stream, |it| frontend::password_message(proof.as_bytes(), it))
                    .await?;
            }
            _ => return Err(Failure::new("the server asks for GSSAPI or SSPI, which Roost lacks")),
        }
        expect(&mut stream, DONE).await.map(|_| stream)
    }

    async fn prove_with_scram(
        &self,
        stream: &mut Session,
        offered: &[u8],
        digest: Option<Vec<u8>>,
    ) -> Result<(), Failure> {
        let wish = self.target.tls.binding;
        let offers_binding = wire::words(offered).any(|name| name == SCRAM_SHA_256_PLUS);
        let (mechanism, binding) = match digest.filter(|_| wish != Binding::Disable) {
            Some(digest) if offers_binding => {
                (SCRAM_SHA_256_PLUS, ChannelBinding::tls_server_end_point(digest))
            }
            _ if wish == Binding::Require => return Err(Failure::new(UNBOUND)),
            Some(_) => (SCRAM_SHA_256, ChannelBinding::unrequested()),
            None => (SCRAM_SHA_256, ChannelBinding::unsupported()),
        };
        let mut scram = ScramSha256::new(self.password()?.expose().as_bytes(), binding);
        wire::send(stream, |it| frontend::sasl_initial_response(mechanism, scram.message(), it))
            .await?;
        scram.update(&expect(stream, SASL_CONTINUE).await?)?;
        wire::send(stream, |it| frontend::sasl_response(scram.message(), it)).await?;
        Ok(scram.finish(&expect(stream, SASL_FINAL).await?)?)
    }

    fn password(&self) -> io::Result<Secret> {
        let Target { user, database, password, passfile, .. } = self.target;
        let (host, port) = (self.host.name_in_passfile(), self.host.port().to_string());
        let on_file = || passfile::look_up(passfile.as_ref()?, [&host, &port, database, user]);
        password.clone().or_else(on_file).ok_or_else(|| {
            io::Error::other(
                "the server asks for a password, and neither the URL nor a passfile of mode 600 has one",
            )
        })
    }
}

async fn next_request(stream: &mut Session) -> Result<(u32, Vec<u8>), Failure> {
    let (tag, body) = (stream.read_u8().await?, wire::read_body(stream).await?);
    match (tag, body.split_first_chunk()) {
        (b'R', Some((request, data))) => Ok((u32::from_be_bytes(*request), data.to_vec())),
        (b'E', _) => Err(Failure::decode(&body)),
        _ => Err(not_postgres().into()),
    }
}

async fn expect(stream: &mut Session, wanted: u32) -> Result<Vec<u8>, Failure> {
    let (request, data) = next_request(stream).await?;
    if request == wanted { Ok(data) } else { Err(not_postgres().into()) }
}

/// Either of the two may be the one that tells what is wrong.
fn both(first: Failure, second: Failure) -> Failure {
    if first.message == second.message {
        return second;
    }
    Failure { message: format!("{}; and then {}", first.message, second.message), ..second }
}
