//! Keeps a server's certificate current, with no restart.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use roost_cloud::Cloud;
use roost_state::rows::AuthoritiesRow;
use roost_tls::{Authority, Identity};
use tokio::sync::watch;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const RENEWAL: Duration = Duration::from_hours(24);

/// The operator's certificate.
pub struct Files {
    chain: PathBuf,
    key: PathBuf,
}

impl Files {
    pub fn checked(chain: PathBuf, key: PathBuf) -> Result<Self> {
        let files = Self { chain, key };
        files.identity(&files.read()?)?;
        Ok(files)
    }

    fn read(&self) -> Result<[Vec<u8>; 2]> {
        let read = |path: &PathBuf| {
            fs::read(path).with_context(|| format!("cannot read {}", path.display()))
        };
        Ok([read(&self.chain)?, read(&self.key)?])
    }

    fn identity(&self, [chain, key]: &[Vec<u8>; 2]) -> Result<Identity> {
        Identity::from_pem(chain, key).with_context(|| {
            format!("cannot use {} with {}", self.chain.display(), self.key.display())
        })
    }
}

/// Where certificates come from, and what the present one was made of.
pub enum Certificates {
    Given { files: Files, contents: Option<[Vec<u8>; 2]> },
    Own { signer: Option<Signer>, cloud: Arc<Cloud>, issued: Option<(Vec<String>, Instant)> },
}

/// The current authority, and the authorities as they stood when its key was read. The key is kept, so that a
/// renewal needs no database.
type Signer = (Authority, Option<Arc<AuthoritiesRow>>);

impl Certificates {
    pub async fn start(
        files: Option<Files>,
        cloud: &Arc<Cloud>,
    ) -> Result<watch::Receiver<Identity>> {
        let mut source = match files {
            Some(files) => Self::Given { files, contents: None },
            None => Self::Own { signer: None, cloud: Arc::clone(cloud), issued: None },
        };
        let (present, identity) =
            watch::channel(source.next().await?.context("there is no certificate")?);
        tokio::spawn(async move {
            let mut complaint = None;
            while !present.is_closed() {
                tokio::time::sleep(LOOK_INTERVAL).await;
                match source.next().await.map_err(|cause| format!("{cause:#}")) {
                    Ok(None) => {}
                    Ok(Some(identity)) => {
                        present.send_replace(identity);
                        complaint = None;
                        tracing::info!("serving a new certificate");
                    }
                    Err(cause) if complaint.as_ref() == Some(&cause) => {}
                    Err(cause) => tracing::warn!(
                        "keeping the present certificate: {}",
                        complaint.insert(cause)
                    ),
                }
            }
        });
        Ok(identity)
    }

    /// A new certificate, if one is due.
    async fn next(&mut self) -> Result<Option<Identity>> {
        match self {
            Self::Given { files, contents } => {
                let found = files.read()?;
                (contents.as_ref() != Some(&found))
                    .then(|| files.identity(contents.insert(found)))
                    .transpose()
            }
            Self::Own { signer, cloud, issued } => {
                let present = cloud.journal().state().authorities.clone();
                if signer.as_ref().is_none_or(|(_, seen)| *seen != present) {
                    let authority = roost_cloud::access::authority(cloud.journal()).await?;
                    (*signer, *issued) = (Some((authority, present)), None);
                }
                let (authority, seen) = signer.as_ref().context("there is no authority")?;
                let names = cloud.node.own_names();
                if issued
                    .as_ref()
                    .is_some_and(|(named, at)| *named == names && at.elapsed() < RENEWAL)
                {
                    return Ok(None);
                }
                let retired = seen.as_ref().map(|row| row.retired.as_slice()).unwrap_or_default();
                let identity = authority.issue(names.clone(), retired)?;
                *issued = Some((names, Instant::now()));
                Ok(Some(identity))
            }
        }
    }
}
