//! What replicates. One more kind of object is an `impl Replicated` and a line in [`KINDS`].

use roost_model::{Caller, CheckKind, Role, RunsOn, Shelf};
use roost_store::{
    Authored, CheckFields, DestinationFields, RuleFields, SavedFields, SiteFields, SiteOrderFields,
    ToldFields, UserFields, WindowFields,
};
use serde_json::Value;
use uuid::Uuid;

use crate::ledger::View;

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

    /// Who may rename it, and see and settle its conflicts.
    fn may_edit(&self, _id: Uuid, _view: &View, caller: &Caller) -> bool {
        caller.role >= Role::Operator
    }
}

impl Replicated for UserFields {
    const SECRETS: &[&str] = &["password_hash"];

    fn claim(&self) -> Option<String> {
        Some(self.name.as_str().to_ascii_lowercase())
    }

    fn may_edit(&self, _: Uuid, _: &View, caller: &Caller) -> bool {
        caller.role == Role::Admin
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
    const SECRETS: &[&str] = &["url", "secret"];

    fn claim(&self) -> Option<String> {
        Some(self.name.to_string())
    }

    fn may_edit(&self, id: Uuid, view: &View, caller: &Caller) -> bool {
        view.may_edit_destination(id, self, caller)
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
}

impl Replicated for SavedFields {
    fn noun(&self) -> &'static str {
        match self.shelf {
            Shelf::Searches => "search",
            Shelf::Views => "view",
            Shelf::Layouts => "layout",
        }
    }

    fn claim(&self) -> Option<String> {
        let among = self.maker.user.filter(|_| !self.spec.shared).unwrap_or_default();
        Some(format!("{} {among} {}", self.shelf, self.name))
    }

    fn is_private(&self) -> bool {
        !self.spec.shared
    }

    fn may_edit(&self, id: Uuid, view: &View, caller: &Caller) -> bool {
        view.may_edit_saved(self, caller)
            && (caller.role >= Role::Operator || view.check_no_rule_uses(id, &self.name).is_ok())
    }
}

impl Replicated for SiteFields {
    fn claim(&self) -> Option<String> {
        Some(self.name.to_string())
    }

    fn may_edit(&self, _: Uuid, _: &View, caller: &Caller) -> bool {
        caller.role == Role::Admin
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

    fn may_edit(&self, _: Uuid, _: &View, _: &Caller) -> bool {
        false
    }
}

/// What its kind says of one object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standing {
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
    pub examine: fn(&Value) -> serde_json::Result<Standing>,
    pub may_edit: fn(Uuid, &Value, &View, &Caller) -> bool,
}

impl Kind {
    const fn of<T: Replicated>() -> Self {
        Self {
            name: T::KIND,
            secrets: T::SECRETS,
            bound: T::BOUND,
            examine: |values| {
                let object = T::deserialize(values)?;
                Ok(Standing {
                    noun: object.noun(),
                    claim: object.claim(),
                    travels: object.travels(),
                    is_private: object.is_private(),
                })
            },
            may_edit: |id, values, view, caller| {
                T::deserialize(values).is_ok_and(|object| object.may_edit(id, view, caller))
            },
        }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    pub fn standing(&self, values: &Value) -> Option<Standing> {
        (self.examine)(values).ok()
    }
}
