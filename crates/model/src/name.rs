//! Names of things, checked once where they enter.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::words::excerpt;

/// A name that breaks the rule. The message states the rule.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{given:?} is not a valid {what}: use 1 to {longest} ASCII letters, digits, dots, dashes or \
     underscores, starting with a letter or digit"
)]
pub struct BadName {
    given: String,
    what: &'static str,
    longest: usize,
}

/// The rule keeps a name safe as a path segment, a file name and a word of a search.
fn check(name: &str, what: &'static str, longest: usize) -> Result<(), BadName> {
    let valid = name.len() <= longest
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || matches!(b, b'.' | b'-' | b'_'));
    if valid { Ok(()) } else { Err(BadName { given: excerpt(name, 80), what, longest }) }
}

/// Of two things that were given one name at different sites, one is known as `name@site`.
fn check_shared(name: &str, what: &'static str, longest: usize) -> Result<(), BadName> {
    match name.split_once('@') {
        Some((plain, site)) if check(site, what, 2 * longest).is_ok() => {
            check(plain, what, longest)
        }
        _ => check(name, what, longest),
    }
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $what:literal, $longest:literal) => {
        name!($(#[$doc])* $name, $what, $longest, check);
    };
    ($(#[$doc:meta])* $name:ident, $what:literal, $longest:literal, $check:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(try_from = "String")]
        #[schema(value_type = String)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }

            /// Whether the two differ at most in letter case, so that a search cannot tell them apart.
            pub fn is_like(&self, other: &Self) -> bool {
                self.0.eq_ignore_ascii_case(&other.0)
            }
        }

        impl FromStr for $name {
            type Err = BadName;

            fn from_str(name: &str) -> Result<Self, BadName> {
                $check(name, $what, $longest).map(|()| Self(name.into()))
            }
        }

        impl TryFrom<String> for $name {
            type Error = BadName;

            fn try_from(name: String) -> Result<Self, BadName> {
                name.parse()
            }
        }

        impl crate::Ranked for $name {
            fn rank(&self) -> crate::Rank {
                crate::Ranked::rank(self.as_str())
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.as_str() == *other
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name!(
    /// The unique name of a server.
    ServerName, "server name", 63
);
name!(
    /// The unique name of an agent; a full host name fits.
    AgentName, "agent name", 253
);
name!(
    /// The unique name of an affinity group.
    GroupName, "group name", 63
);
name!(
    /// The name that a person signs in with.
    UserName, "user name", 63, check_shared
);
name!(
    /// What a token is called in lists and events.
    TokenName, "token name", 63
);
name!(
    /// The unique name of a check.
    CheckName, "check name", 63, check_shared
);
name!(
    /// The unique name of a notification rule.
    RuleName, "rule name", 63, check_shared
);
name!(
    /// The unique name of a destination.
    DestinationName, "destination name", 63, check_shared
);
name!(
    /// The unique name of a maintenance window.
    WindowName, "window name", 63, check_shared
);
name!(
    /// The name of a saved search, view or layout.
    SavedName, "name", 63, check_shared
);
name!(
    /// What a site is called at every site.
    SiteName, "site name", 63, check_shared
);
name!(
    /// What this site calls one that it pulls from.
    PeerName, "peer name", 63
);
name!(
    /// What callers know a site by in a federation.
    NetworkName, "network name", 63
);
name!(
    /// What a broker is called in replies and records.
    BrokerName, "broker name", 253
);
name!(
    /// What a site calls a caller that it trusts.
    CallerName, "caller name", 63
);
name!(
    /// The name by which checks refer to a secret.
    SecretName, "secret name", 63
);
name!(
    /// The key of an agent's label.
    LabelKey, "label key", 63
);

impl SiteName {
    /// What a site is called until someone names it.
    pub fn unnamed(id: uuid::Uuid) -> Self {
        Self(format!("site-{:08x}", id.as_fields().0).into())
    }
}

impl From<PeerName> for SiteName {
    fn from(PeerName(name): PeerName) -> Self {
        Self(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn host_names_are_names() {
        for name in ["web-01", "db.eu_west.example.com", "7"] {
            assert_eq!(name.parse::<AgentName>().unwrap(), name);
        }
    }

    #[test]
    fn anything_else_is_refused_with_the_rule() {
        let long = "x".repeat(64);
        for name in ["", "東京", "<b>", "a b", "..", "-x", "a/b", "a\n", &long] {
            let error = name.parse::<GroupName>().unwrap_err().to_string();
            assert!(error.contains("1 to 63 ASCII letters"), "{error}");
        }
    }

    #[test]
    fn only_what_sites_share_can_carry_a_site() {
        assert!(
            "ops@tokyo".parse::<UserName>().is_ok() && "web@tokyo".parse::<AgentName>().is_err()
        );
        for name in ["@tokyo", "ops@", "ops@a@b", "ops@a/b"] {
            assert!(name.parse::<UserName>().is_err(), "{name}");
        }
    }

    #[test]
    fn json_is_checked_too() {
        assert!(serde_json::from_str::<ServerName>(r#""<script>""#).is_err());
    }
}
