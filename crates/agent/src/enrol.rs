//! Gets an agent an identity: at its first start, after the cloud has lost it, or as a clone.

use std::time::Duration;

use roost_engine::dialling::{back_off, wait_for_room};
use roost_link::{AgentFrame, Enrol, PROTOCOL, Refusal, Refused, Welcome};
use roost_model::{AgentName, Endpoint, Fingerprint, Secret, VERSION};
use tokio::time::sleep;

use crate::dial::{Dialler, Enrolled, Failure, open};
use crate::disk::DataDir;
use crate::identity::{Identity, draw_secret};
use crate::race::Race;
use crate::trusted::Trusted;
use crate::{Config, Error, Listed};

/// An enrolment waits for a commit, in a queue with all the others.
const ENROL_DEADLINE: Duration = Duration::from_secs(20);
/// How long one server gets to answer before the next is asked too. Enrolling twice is harmless.
const HEAD_START: Duration = Duration::from_secs(1);

impl Enrolled {
    /// The agent that an identity stands for, if it has enrolled.
    pub fn of(identity: Identity, token: Option<&Secret>) -> Option<Self> {
        let trust = Trusted::of(&identity, token);
        let Identity { name, secret, cloud, .. } = identity;
        Some(Self { name, secret, cloud: cloud?, trust, slowdown: Default::default() })
    }

    /// Reads the agent's identity, enrolling first if it has yet to.
    pub async fn obtain(dir: &DataDir, config: &Config) -> Result<Self, Error> {
        let saved = dir.identity().await?;
        match saved.clone().and_then(|identity| Self::of(identity, config.token.as_ref())) {
            Some(enrolled) => {
                let name = &enrolled.name;
                if *name != config.name {
                    tracing::warn!(
                        "this agent keeps the name {name}, under which it enrolled; to enrol it as {} \
                         instead, delete {}",
                        config.name,
                        dir.identity_path().display()
                    );
                }
                Ok(enrolled)
            }
            None => enrol(dir, config, saved.filter(|it| it.name == config.name)).await,
        }
    }
}

/// Tries until one of the servers that it was given answers.
async fn enrol(dir: &DataDir, config: &Config, begun: Option<Identity>) -> Result<Enrolled, Error> {
    let was_lost = dir.has_lost_identity();
    let Some(token) = config.token.as_ref().filter(|_| !config.registration.is_empty()) else {
        return Err(if was_lost {
            Error::IdentityLost(dir.identity_path())
        } else {
            Error::NotEnrolled
        });
    };
    let (name, secret) = (config.name.clone(), begun.map_or_else(draw_secret, |it| it.secret));
    let identity = Identity {
        name,
        secret,
        cloud: None,
        authority: None,
        authorities: Vec::new(),
        outdated_token: None,
        next_secret: None,
    };
    let trust = Trusted::of(&identity, Some(token));
    dir.save_identity(&identity).await?;

    let attempt = |endpoint: Endpoint| async {
        let server = Listed::from(endpoint);
        let outcome = apply(&server, &trust, config, &identity.name, &identity.secret).await;
        (server, outcome)
    };
    let mut rounds = 0_u32;
    let Welcome { cloud, server, list, slowdown, .. } = 'enrolled: loop {
        let mut attempts = Race::new(config.registration.iter().cloned().map(attempt), HEAD_START);
        let mut met_full = false;
        while let Some((server, outcome)) = attempts.next().await {
            met_full |= outcome.as_ref().is_err_and(|it| it.refusal() == Some(Refusal::Full));
            match outcome {
                Ok(welcome) => break 'enrolled welcome,
                // One whose identity was lost finds its name taken by itself, and waits to be admitted.
                Err(Failure::Refused(Refused { refusal: Refusal::Denied, message, .. }))
                    if !was_lost =>
                {
                    return Err(Error::Denied(message));
                }
                Err(Failure::Refused(Refused { refusal: Refusal::Revoked, message, .. })) => {
                    return Err(Error::Revoked { message, identity: dir.identity_path() });
                }
                Err(failure) if rounds.is_multiple_of(12) => {
                    let why = if was_lost { "its identity.json was damaged, and it " } else { "" };
                    tracing::warn!(
                        "{why}cannot enrol at {server}, and will keep trying: {failure}"
                    );
                }
                Err(_) => {}
            }
        }
        let wait = if met_full { wait_for_room } else { back_off };
        sleep(wait(rounds, rand::random())).await;
        rounds += 1;
    };
    dir.save_first_list(list.into_iter().map(Listed::from).collect()).await?;
    let identity =
        Identity { cloud: Some(cloud), authority: Fingerprint::in_token(token), ..identity };
    dir.save_identity(&identity).await?;
    tracing::info!("enrolled through {server}");
    Ok(Enrolled {
        name: identity.name,
        secret: identity.secret,
        cloud,
        trust,
        slowdown: slowdown.into(),
    })
}

impl Dialler {
    /// Enrols once more in a cloud that has forgotten this agent, as one restored from a backup may have.
    pub async fn enrol_again(&self, server: &Listed) -> Result<(), Failure> {
        let Enrolled { name, secret, trust, .. } = &self.enrolled;
        apply(server, trust, &self.config, name, secret).await.map(drop)
    }

    /// Enrols a clone under the name that it was started with, and saves that as its identity.
    pub async fn enrol_apart(
        &self,
        server: &Listed,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let mut identity = self.dir.identity().await?.ok_or(Error::NotEnrolled)?;
        let secret = match identity.next_secret.clone() {
            Some(secret) => secret,
            None => {
                let secret = identity.next_secret.insert(draw_secret()).clone();
                self.dir.save_identity(&identity).await?;
                secret
            }
        };
        let name = self.config.name.clone();
        apply(server, &self.enrolled.trust, &self.config, &name, &secret).await?;
        Ok(self
            .dir
            .save_identity(&Identity { name, secret, next_secret: None, ..identity })
            .await?)
    }
}

/// Without a token it is refused, which lists it for an admin to admit.
async fn apply(
    server: &Listed,
    trust: &Trusted,
    config: &Config,
    name: &AgentName,
    secret: &Secret,
) -> Result<Welcome, Failure> {
    let request = AgentFrame::Enrol(Box::new(Enrol {
        protocol: PROTOCOL,
        token: config.token.clone().unwrap_or_else(|| "".into()),
        agent: name.clone(),
        secret: secret.clone(),
        version: VERSION.to_owned(),
        labels: config.labels.clone(),
    }));
    Ok(open(server, &trust.all(), || request.clone(), ENROL_DEADLINE).await?.welcome)
}
