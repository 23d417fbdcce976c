//! Keeps a server's certificate current, with no restart.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use roost_cloud::Cloud;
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
    Own { authority: Authority, cloud: Arc<Cloud>, issued: Option<(Vec<String>, Instant)> },
}

impl Certificates {
    pub async fn start(
        files: Option<Files>,
        cloud: &Arc<Cloud>,
    ) -> Result<watch::Receiver<Identity>> {
        let mut source = match files {
            Some(files) => Self::Given { files, contents: None },
            None => Self::Own {
                authority: roost_cloud::access::authority(cloud.journal()).await?,
                cloud: Arc::clone(cloud),
                issued: None,
            },
        };
        let (present, identity) =
            watch::channel(source.next()?.context("there is no certificate")?);
        tokio::spawn(async move {
            let mut complaint = None;
            while !present.is_closed() {
                tokio::time::sleep(LOOK_INTERVAL).await;
                match source.next().map_err(|cause| format!("{cause:#}")) {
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
    fn next(&mut self) -> Result<Option<Identity>> {
        match self {
            Self::Given { files, contents } => {
                let found = files.read()?;
                (contents.as_ref() != Some(&found))
                    .then(|| files.identity(contents.insert(found)))
                    .transpose()
            }
            Self::Own { authority, cloud, issued } => {
                let names = cloud.node.own_names();
                if issued
                    .as_ref()
                    .is_some_and(|(named, at)| *named == names && at.elapsed() < RENEWAL)
                {
                    return Ok(None);
                }
                let identity = authority.issue(names.clone())?;
                *issued = Some((names, Instant::now()));
                Ok(Some(identity))
            }
        }
    }
}
