//! What replicates. One more kind of object is an `impl Replicated` and a line in [`KINDS`].

use roost_model::{CheckKind, RunsOn, SavedKind};
use serde_json::Value;

use crate::rows::{
    Authored, CheckFields, DestinationFields, RuleFields, SavedFields, SiteFields, SiteOrderFields,
    ToldFields, UserFields, WindowFields,
};

static KINDS: &[Kind] = &[
    Kind::of::<UserFields>(),
    Kind::of::<CheckFields>(),
    Kind::of::<DestinationFields>(),
    Kind::of::<RuleFields>(),
    Kind::of::<WindowFields>(),
    Kind::of::<SavedFields>(),
    Kind::of::<SiteFields>(),
    Kind::of::<SiteOrderFields>(),
    Kind::of::<ToldFields>(),
];

trait Replicated: Authored {
    /// Fields whose values no conflict shows.
    const SECRETS: &[&str] = &[];

    /// What the API calls it.
    fn noun(&self) -> &'static str {
        Self::KIND
    }

    /// Two objects of a kind clash if they claim the same.
    fn claim(&self) -> Option<String>;

    /// Whether it goes to other sites, and is taken from them.
    fn travels(&self) -> bool {
        true
    }

    /// Whether only its maker may know of it, so that no event names it.
    fn is_private(&self) -> bool {
        false
    }
}

impl Replicated for UserFields {
    const SECRETS: &[&str] = &["password_hash"];

    fn claim(&self) -> Option<String> {
        Some(self.name.as_str().to_ascii_lowercase())
    }

    /// Each site maps the provider's groups by itself, and no peer can bind a user to an identity.
    fn travels(&self) -> bool {
        self.identity.is_none()
    }
}

impl Replicated for CheckFields {
    const SECRETS: &[&str] = &["headers", "password"];

    fn noun(&self) -> &'static str {
        if self.travels() { "monitor" } else { Self::KIND }
    }

    fn claim(&self) -> Option<String> {
        Some(self.name.to_string())
    }

    /// No peer can have this site's agents, or its servers, run a program.
    fn travels(&self) -> bool {
        self.spec.runs_on == RunsOn::Cloud
            && matches!(self.spec.kind, CheckKind::Http | CheckKind::Tcp)
            && self.spec.interval_ms >= 100
    }
}

impl Replicated for DestinationFields {
    const SECRETS: &[&str] = &["url", "secret", "headers"];

    fn claim(&self) -> Option<String> {
        Some(self.name.to_string())
    }
}

impl Replicated for RuleFields {
    const SECRETS: &[&str] = &["sink"];

    fn claim(&self) -> Option<String> {
        Some(self.name.to_string())
    }
}

impl Replicated for WindowFields {
    fn claim(&self) -> Option<String> {
        Some(self.name.to_string())
    }

    fn travels(&self) -> bool {
        !self.is_local
    }
}

impl Replicated for SavedFields {
    fn noun(&self) -> &'static str {
        match self.saved_kind {
            SavedKind::Searches => "search",
            SavedKind::Views => "view",
            SavedKind::Layouts => "layout",
        }
    }

    fn claim(&self) -> Option<String> {
        let among = self.maker.user.filter(|_| !self.spec.shared).unwrap_or_default();
        Some(format!("{} {among} {}", self.saved_kind, self.name))
    }

    fn is_private(&self) -> bool {
        !self.spec.shared
    }
}

impl Replicated for SiteFields {
    fn claim(&self) -> Option<String> {
        Some(self.name.to_string())
    }
}

impl Replicated for SiteOrderFields {
    fn claim(&self) -> Option<String> {
        None
    }
}

impl Replicated for ToldFields {
    fn claim(&self) -> Option<String> {
        None
    }
}

/// What its kind says of one object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ObjectTraits {
    pub noun: &'static str,
    pub claim: Option<String>,
    pub travels: bool,
    pub is_private: bool,
}

/// A [`Replicated`] type, for code that has only its name and JSON.
#[derive(Debug)]
pub struct Kind {
    name: &'static str,
    pub secrets: &'static [&'static str],
    pub bound: &'static [&'static [&'static str]],
    pub examine: fn(&Value) -> serde_json::Result<ObjectTraits>,
}

impl Kind {
    const fn of<T: Replicated>() -> Self {
        Self {
            name: T::KIND,
            secrets: T::SECRETS,
            bound: T::BOUND,
            examine: |values| {
                let object = T::deserialize(values)?;
                Ok(ObjectTraits {
                    noun: object.noun(),
                    claim: object.claim(),
                    travels: object.travels(),
                    is_private: object.is_private(),
                })
            },
        }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    pub fn traits(&self, values: &Value) -> Option<ObjectTraits> {
        (self.examine)(values).ok()
    }
}
