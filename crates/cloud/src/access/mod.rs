//! Who is asking: tokens, users and their sign-ins. All of it is in the database, so any server knows it.

mod door;
mod invitations;
mod ownerless;
mod owners;
mod password;
mod sign_in;
mod tokens;
mod tries;
mod users;

use roost_model::{Caller, Problem, Secret, Time};
use roost_store::{CredentialRow, Grant, Owner, SecretHash, UserFields};

pub use self::sign_in::{SIGN_IN_LIFETIME, SignedIn};
pub(crate) use self::tries::Tries;
use crate::ledger::{Draft, Ledger, View};

/// The actor of what is done straight in the database.
pub const COMMAND_LINE: &str = "command-line";
/// The actor of what no person asked for.
const ROOST: &str = "roost";

impl Ledger {
    /// The caller that a token or a sign-in's secret stands for.
    pub async fn authenticate(&self, secret: &Secret) -> Result<Caller, Problem> {
        match self.grant(secret, "token or sign-in").await?.grants {
            Grant::Token(token) => Ok(Caller {
                name: token.name.to_string(),
                role: self.view().role_of(&token)?,
                user: None,
                token: Some(token.id),
            }),
            Grant::SignIn { user } => self.view().caller(user),
            Grant::Invitation(_) => {
                Err(Problem::unauthenticated("That is a one-time link, not a token."))
            }
        }
    }

    /// What a secret is good for, if it is known and in date. `what` is its name in a refusal.
    async fn grant(&self, secret: &Secret, what: &str) -> Result<CredentialRow, Problem> {
        let hash = SecretHash::of(secret);
        let found = self.find(|view| view.credentials.get(&hash).map(ownerless::is_ownerless));
        if found.await? == Some(true) {
            self.assign_owners().await?;
        }
        self.view().credential(hash, self.now(), what).cloned()
    }

    async fn change_as<T>(
        &self,
        actor: &str,
        decide: impl FnOnce(&mut Draft) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.begin(actor).await?.conclude(decide).await
    }

    /// Makes a change that takes an admin, and tells `decide` who owns what that admin makes. The role is
    /// checked again under the lock, since a request can be held open while its sender is shut out.
    async fn manage<T>(
        &self,
        caller: &Caller,
        decide: impl FnOnce(&mut Draft, Owner) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.assign_owners().await?;
        self.change_as(&caller.name, |draft| {
            let owner = draft.view.as_owner(caller)?;
            decide(draft, owner)
        })
        .await
    }
}

impl View {
    fn credential(
        &self,
        hash: SecretHash,
        now: Time,
        what: &str,
    ) -> Result<&CredentialRow, Problem> {
        match self.credentials.get(&hash) {
            Some(CredentialRow { expires_at: Some(end), .. }) if *end <= now => {
                Err(Problem::unauthenticated(format!("This {what} expired at {end}.")))
            }
            Some(credential) => Ok(credential),
            None => Err(Problem::unauthenticated(format!(
                "This {what} is not known: it is mistyped, cut short, no longer valid, or from another cloud."
            ))),
        }
    }

    fn caller(&self, id: uuid::Uuid) -> Result<Caller, Problem> {
        let user = self.object::<UserFields>(id);
        let user = user.ok_or_else(|| Problem::unauthenticated("This user has been removed."))?;
        if user.disabled {
            return Err(Problem::unauthenticated(
                "This user is disabled; an admin can enable them.",
            ));
        }
        Ok(Caller { name: user.name.to_string(), role: user.role, user: Some(id), token: None })
    }
}

fn draw() -> Secret {
    format!("roost_{}", hex::encode(rand::random::<[u8; 24]>())).into()
}

impl Draft<'_> {
    /// Draws a secret that is good for `grants`. Only its hash is kept.
    fn issue(&mut self, grants: Grant, expires_at: Option<Time>) -> Secret {
        let secret = draw();
        self.grant(&secret, grants, expires_at);
        secret
    }

    fn grant(&mut self, secret: &Secret, grants: Grant, expires_at: Option<Time>) {
        let secret_hash = SecretHash::of(secret);
        self.put_credential(CredentialRow {
            secret_hash,
            grants,
            expires_at,
            revoked: false,
            rev: 0,
        });
    }

    /// Revokes the credentials that `is_doomed` picks. Marking them expired has the retention purge them.
    fn revoke(&mut self, is_doomed: impl Fn(&CredentialRow) -> bool) {
        let doomed: Vec<_> =
            self.view.credentials.values().filter(|row| is_doomed(row)).cloned().collect();
        for row in doomed {
            self.put_credential(CredentialRow { revoked: true, expires_at: Some(self.now), ..row });
        }
    }
}
