//! Gets an agent an identity: at its first start, after the cloud has lost it, or as a clone.

use std::time::Duration;

use roost_engine::dialling::back_off;
use roost_link::{AgentFrame, Enrol, PROTOCOL, Refusal, Refused, Welcome};
use roost_model::{AgentName, Endpoint, Fingerprint, Secret, VERSION};
use roost_tls::Trust;
use tokio::time::sleep;

use crate::dial::{Dialler, Enrolled, Failure, open};
use crate::disk::DataDir;
use crate::identity::{Identity, draw_secret};
use crate::{Config, Error, Listed};

/// An enrolment waits for a commit, in a queue with all the others.
const ENROL_DEADLINE: Duration = Duration::from_secs(20);

impl Enrolled {
    /// The agent that an identity stands for, if it has enrolled.
    pub fn of(Identity { name, secret, cloud, authority, .. }: Identity) -> Option<Self> {
        Some(Self { name, secret, cloud: cloud?, trust: Trust(authority) })
    }

    /// Reads the agent's identity, enrolling first if it has yet to.
    pub async fn obtain(dir: &DataDir, config: &Config) -> Result<Self, Error> {
        match dir.identity().await? {
            Some(Identity { name, secret, cloud: Some(cloud), authority, .. }) => {
                if name != config.name {
                    tracing::warn!(
                        "this agent keeps the name {name}, under which it enrolled; to enrol it as {} \
                         instead, delete {}",
                        config.name,
                        dir.identity_path().display()
                    );
                }
                Ok(Self { name, secret, cloud, trust: Trust(authority) })
            }
            begun => enrol(dir, config, begun.filter(|it| it.name == config.name)).await,
        }
    }
}

/// Tries until a server answers.
async fn enrol(dir: &DataDir, config: &Config, begun: Option<Identity>) -> Result<Enrolled, Error> {
    let was_lost = dir.has_lost_identity();
    let Some((endpoint, token)) = config.registration.as_ref().zip(config.token.as_ref()) else {
        return Err(if was_lost {
            Error::IdentityLost(dir.identity_path())
        } else {
            Error::NotEnrolled
        });
    };
    let (name, secret) = (config.name.clone(), begun.map_or_else(draw_secret, |it| it.secret));
    let identity = Identity { name, secret, cloud: None, authority: None, next_secret: None };
    let trust = Trust(Fingerprint::in_token(token));
    dir.save_identity(&identity).await?;

    let mut rounds = 0_u32;
    let Welcome { cloud, server, list, .. } = loop {
        match apply(endpoint, &trust, config, &identity.name, &identity.secret).await {
            Ok(welcome) => break welcome,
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
                let at = endpoint.dialled();
                tracing::warn!("{why}cannot enrol at {at}, and will keep trying: {failure}");
            }
            Err(_) => {}
        }
        sleep(back_off(rounds, rand::random())).await;
        rounds += 1;
    };
    dir.save_list(&list.into_iter().map(Listed::from).collect::<Vec<_>>()).await?;
    let identity = Identity { cloud: Some(cloud), authority: trust.0.clone(), ..identity };
    dir.save_identity(&identity).await?;
    tracing::info!("enrolled through {server}");
    Ok(Enrolled { name: identity.name, secret: identity.secret, cloud, trust })
}

impl Dialler {
    /// Enrols once more in a cloud that has forgotten this agent, as one restored from a backup may have.
    pub async fn enrol_again(&self, endpoint: &Endpoint) -> Result<(), Failure> {
        let Enrolled { name, secret, trust, .. } = &self.enrolled;
        apply(endpoint, trust, &self.config, name, secret).await.map(drop)
    }

    /// Enrols a clone under the name that it was started with, and saves that as its identity.
    pub async fn enrol_apart(
        &self,
        endpoint: &Endpoint,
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
        apply(endpoint, &self.enrolled.trust, &self.config, &name, &secret).await?;
        Ok(self
            .dir
            .save_identity(&Identity { name, secret, next_secret: None, ..identity })
            .await?)
    }
}

/// Without a token it is refused, which lists it for an admin to admit.
async fn apply(
    endpoint: &Endpoint,
    trust: &Trust,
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
    Ok(open(endpoint, trust, || request, ENROL_DEADLINE).await?.welcome)
}
