//! The flags that say how people sign in at a server.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use roost_cloud::SignInSettings;
use roost_cloud::oidc::{Provider, ProviderSettings, is_protected};
use roost_model::Secret;
use roost_state::single_sign_on::RoleMapping;
use url::Url;

use super::values::{duration, secret};

const HEADING: &str = "Single sign-on";

#[derive(Debug, clap::Args)]
pub struct SignInFlags {
    /// The OpenID Connect provider through which people sign in, exactly as it names itself
    ///
    /// It must use HTTPS, unless it is on loopback. A server reaches it through --proxy, and checks its certificate
    /// against the system's authorities or those in `SSL_CERT_FILE`. A server starts even while the provider is down,
    /// and a sign-in can begin at one server and finish at another. The provider's keys are read again after five
    /// minutes, and at once when a signature does not match.
    ///
    /// A person's first sign-in creates a user that is bound to the provider's issuer and subject. The user's name
    /// comes from the person's user name or mail address, with a number added if that name is taken. A matching name
    /// or address never leads to an existing user. An admin can rename or disable such a user, but cannot give them a
    /// password or another role. These users are not shared with other sites.
    ///
    /// Upgrade every server first. A server of version 0.1.0 refuses sessions that came through the provider, and
    /// keeps accepting passwords.
    #[arg(long, value_name = "URL", value_parser = issuer, help_heading = HEADING)]
    oidc_issuer: Option<String>,
    /// The id that Roost has at the provider
    #[arg(long, value_name = "ID", default_value = "roost", help_heading = HEADING)]
    oidc_client_id: String,
    /// That client's secret [default: none, for a public client]
    ///
    /// Roost uses PKCE with or without a secret.
    #[arg(long, value_name = "SECRET", value_parser = secret, help_heading = HEADING)]
    oidc_client_secret: Option<Secret>,
    /// What the members of a provider's group get: admin, operator, viewer, or operator:AFFINITY-GROUP,…; repeat the flag for more
    ///
    /// A person in several groups gets the highest role, and the affinity groups of all of them. An affinity group
    /// that does not exist gives nothing, and an operator who is left with none is a viewer. Names are compared
    /// exactly, so update this setting when you rename a group. A person who matches no group gets no user, and the
    /// server logs the groups that the provider sent.
    #[arg(long, value_name = "GROUP=ROLE", help_heading = HEADING)]
    oidc_role: Vec<RoleMapping>,
    /// The claim that lists a person's groups; dots lead into nested objects
    ///
    /// An example is `realm_access.roles`. The claim can be in the ID token or come from the userinfo endpoint.
    #[arg(long, value_name = "NAME", default_value = "groups", help_heading = HEADING)]
    oidc_groups_claim: String,
    /// The scopes to ask for besides openid [default: profile and email, and groups and offline_access if the provider offers them]
    #[arg(long, value_name = "SCOPE,…", value_delimiter = ',', help_heading = HEADING)]
    oidc_scope: Vec<String>,
    /// Have the provider ask for consent at each sign-in; some give a refresh token only then
    ///
    /// This sends `prompt=consent`.
    #[arg(long, help_heading = HEADING)]
    oidc_consent: bool,
    /// How soon a removal or a change of groups at the provider takes effect
    ///
    /// It can be from 5s to 1h. Roost honours a session for this long after the provider last confirmed it. While the
    /// session is in use, a server has it confirmed again with its refresh token, for up to seven days.
    ///
    /// If the provider refuses the refresh token, the session ends. If the person no longer has a group with a role,
    /// all their sessions and pending one-time links end. If the provider or the database is down, the session is
    /// refused once its confirmation lapses, and works again when both are back. If the provider gives no refresh
    /// token, the session ends after this time, and the server logs a warning.
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = recheck, help_heading = HEADING)]
    oidc_recheck: Duration,
    /// What the sign-in page calls the provider [default: the issuer's host]
    #[arg(long, value_name = "TEXT", help_heading = HEADING)]
    oidc_name: Option<String>,
    /// Refuse passwords, and end the sessions that were made with one; `roost user link` still lets an admin in
    ///
    /// The server also makes no one-time links, and no users with a password. Each time it starts, it ends
    /// every session that did not come through the provider. Tokens keep working. A link from `roost user link` signs
    /// a local admin in once; run the same command again for another link.
    #[arg(long, help_heading = HEADING)]
    no_password_sign_in: bool,
}

/// It is kept as it was typed, since a final slash makes another issuer.
fn issuer(given: &str) -> Result<String> {
    let url = Url::parse(given).ok().filter(is_protected);
    let url =
        url.context("give an https:// URL; plain http:// is only for a provider on loopback")?;
    ensure!(
        url.query().is_none() && url.fragment().is_none() && !url.path().contains("/.well-known/"),
        "give the issuer alone, with no query and no /.well-known/ path"
    );
    Ok(given.to_owned())
}

fn recheck(given: &str) -> Result<Duration> {
    let (length, allowed) = (duration(given)?, Duration::from_secs(5)..=Duration::from_hours(1));
    ensure!(allowed.contains(&length), "it must be from 5s to 1h");
    Ok(length)
}

impl SignInFlags {
    pub fn settings(self) -> Result<SignInSettings> {
        let Some(issuer) = self.oidc_issuer else {
            ensure!(
                !self.no_password_sign_in,
                "--no-password-sign-in needs --oidc-issuer, or nobody could sign in"
            );
            ensure!(
                self.oidc_role.is_empty() && self.oidc_client_secret.is_none(),
                "single sign-on needs the provider's URL; give --oidc-issuer"
            );
            return Ok(SignInSettings::default());
        };
        ensure!(
            !self.oidc_role.is_empty(),
            "nobody could sign in through {issuer}; give one of its groups a role, with --oidc-role GROUP=admin"
        );
        let host = Url::parse(&issuer)?.host_str().unwrap_or_default().to_owned();
        let provider = Provider::new(ProviderSettings {
            issuer,
            name: self.oidc_name.unwrap_or(host),
            client_id: self.oidc_client_id,
            client_secret: self.oidc_client_secret,
            scopes: self.oidc_scope,
            asks_consent: self.oidc_consent,
            groups_claim: self.oidc_groups_claim,
            mappings: self.oidc_role,
            recheck: self.oidc_recheck,
        });
        Ok(SignInSettings {
            provider: Some(Arc::new(provider)),
            refuses_passwords: self.no_password_sign_in,
        })
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        flags: SignInFlags,
    }

    #[test]
    fn settings_that_cannot_work_are_refused_with_the_way_out() {
        for (line, advice) in [
            ("--no-password-sign-in", "needs --oidc-issuer"),
            ("--oidc-role ops=admin", "give --oidc-issuer"),
            ("--oidc-issuer https://id.example.com", "--oidc-role GROUP=admin"),
            ("--oidc-issuer http://id.example.com", "give an https:// URL"),
            ("--oidc-role ops=admin:east", "GROUP=operator:AFFINITY-GROUP"),
            ("--oidc-recheck 1d", "from 5s to 1h"),
        ] {
            let parsed = Line::try_parse_from(["roost"].into_iter().chain(line.split(' ')));
            let settings = parsed.map_err(anyhow::Error::from).and_then(|it| it.flags.settings());
            let error = settings.unwrap_err().to_string();
            assert!(error.contains(advice), "{line}: {error}");
        }
    }
}
