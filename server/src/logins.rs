//! The sign-ins that `roost login` has saved, in a file that only their owner can read.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use roost_model::Secret;
use roost_model::words::list;
use serde::{Deserialize, Serialize};
use url::Url;

pub const DEFAULT_SERVER: &str = "http://127.0.0.1:7080";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SavedLogin {
    /// Its secret is sent to no other server than this.
    pub server: String,
    pub secret: Secret,
}

/// Oldest first.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Logins(Vec<SavedLogin>);

/// A server's scheme, host and port, spelled one way.
pub fn origin_of(server: &str) -> Result<String> {
    let url = Url::parse(server).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.context("--server: give a URL, such as https://roost.example.com")?;
    Ok(url.origin().ascii_serialization())
}

fn folder() -> Option<PathBuf> {
    let named =
        |name: &str| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    Some(named("XDG_CONFIG_HOME").or_else(|| Some(named("HOME")?.join(".config")))?.join("roost"))
}

impl Logins {
    pub fn load() -> Result<Self> {
        let Some(path) = folder().map(|it| it.join("logins.json")) else {
            return Ok(Self::default());
        };
        match fs::read(&path) {
            Ok(json) => serde_json::from_slice(&json).ok().with_context(|| {
                format!("{} is damaged; delete it, and run `roost login`", path.display())
            }),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// The login at this server, or with none the latest.
    pub fn find(&self, server: Option<&str>) -> Result<Option<SavedLogin>> {
        let origin = server.map(origin_of).transpose()?;
        let is_meant = |it: &&SavedLogin| origin.as_ref().is_none_or(|origin| *origin == it.server);
        Ok(self.0.iter().rev().find(is_meant).cloned())
    }

    /// As [`Self::find`], for a command that has no token.
    pub fn demand(&self, server: Option<&str>) -> Result<SavedLogin> {
        let advice = "give a token, with --token or ROOST_TOKEN, or run";
        match (self.find(server)?, server) {
            (Some(login), _) => Ok(login),
            (None, Some(server)) if !self.0.is_empty() => bail!(
                "you are signed in at {}, and a session is sent to no other address; {advice} \
                 `roost login --server {}`",
                list(self.0.iter().map(|it| &it.server)),
                origin_of(server)?
            ),
            (None, _) => bail!("{advice} `roost login --server URL`"),
        }
    }

    /// Replaces or forgets the login at a server, and writes the file.
    pub fn save(mut self, server: &str, secret: Option<Secret>) -> Result<()> {
        self.0.retain(|it| it.server != server);
        self.0.extend(secret.map(|secret| SavedLogin { server: server.to_owned(), secret }));
        let folder =
            folder().context("there is no folder for the login; set HOME or XDG_CONFIG_HOME")?;
        let write = || -> Result<()> {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            let draft = folder.join(format!("logins.{:x}.new", rand::random::<u64>()));
            let mut file =
                OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
            file.write_all(&serde_json::to_vec_pretty(&self)?)?;
            file.sync_all()?;
            Ok(fs::rename(draft, folder.join("logins.json"))?)
        };
        write().with_context(|| format!("cannot save the login in {}", folder.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_at_another_address_is_named_and_not_used() {
        let login = SavedLogin { server: "https://east-1:7443".to_owned(), secret: "s".into() };
        let refusal =
            Logins(vec![login]).demand(Some("https://east-2:7443/")).unwrap_err().to_string();
        assert!(refusal.starts_with("you are signed in at https://east-1:7443,"), "{refusal}");
        assert!(refusal.ends_with("`roost login --server https://east-2:7443`"), "{refusal}");
    }
}
