//! What an operator who is limited to some groups may do. The server asks this of every change, and the
//! console asks it to say why a button is disabled.

use std::fmt::Display;

use crate::action::Action;
use crate::search::{AgentField, AlertField, On, Search, Term};
use crate::words::list;
use crate::{Caller, CheckSpec, GroupName, Problem, Role, RunsOn};

impl Caller {
    /// The role for all that belongs to no group. There a limited operator is a viewer.
    pub fn cloud_role(&self) -> Role {
        if self.groups.is_some() { self.role.min(Role::Viewer) } else { self.role }
    }

    /// Whether the caller's groups, if it has any, include this one. `None` is no group.
    pub fn operates(&self, group: Option<&GroupName>) -> bool {
        self.groups.as_ref().is_none_or(|own| group.is_some_and(|group| own.contains(group)))
    }

    /// Refuses a role that is too low, and a limited operator any action that no group can contain.
    pub fn permit(&self, action: Action) -> Result<(), Problem> {
        action.allow(self.role)?;
        if action.fits_in_a_group() || action.allow(self.cloud_role()).is_ok() {
            return Ok(());
        }
        self.permit_cloud_wide(action.doing())
    }

    /// Refuses a limited operator. `doing` begins a sentence: "Changing secrets".
    pub fn permit_cloud_wide(&self, doing: impl Display) -> Result<(), Problem> {
        match self.groups {
            None => Ok(()),
            Some(_) => Err(self.refusal(format!("{doing} affects the whole cloud"), ASK)),
        }
    }

    /// Refuses a thing that is outside the caller's groups. `thing` begins a sentence: "The server west-1".
    pub fn permit_member(
        &self,
        thing: impl Display,
        group: Option<&GroupName>,
    ) -> Result<(), Problem> {
        match group {
            _ if self.operates(group) => Ok(()),
            Some(group) => Err(self.refusal(format!("{thing} is in the group {group}"), ASK)),
            None => Err(self.refusal(format!("{thing} is in no group"), ASK)),
        }
    }

    /// Refuses to change a group that is not the caller's, or to move anything into it.
    pub fn permit_group(
        &self,
        doing: impl Display,
        group: Option<&GroupName>,
    ) -> Result<(), Problem> {
        match group {
            _ if self.operates(group) => Ok(()),
            Some(group) => Err(self.refusal(format!("{doing} affects the group {group}"), ASK)),
            None => Err(self.refusal(format!("{doing} would leave it in no group"), ASK)),
        }
    }

    /// Refuses a check that could ever run outside the caller's groups.
    pub fn permit_check(&self, name: impl Display, spec: &CheckSpec) -> Result<(), Problem> {
        if spec.runs_on == RunsOn::Cloud {
            return self.permit_cloud_wide(format!("The monitor {name}"));
        }
        self.permit_query(format!("The check {name}"), spec.search().ok(), AgentField::Group)
    }

    /// The role in which the caller is shown a check's definition.
    pub fn role_for_check(&self, spec: &CheckSpec) -> Role {
        if self.permit_check("", spec).is_ok() { self.role } else { self.cloud_role() }
    }

    /// Refuses a window's query that could ever silence an alert outside the caller's groups.
    pub fn permit_silence(&self, thing: impl Display, query: &str) -> Result<(), Problem> {
        self.permit_query(thing, query.parse().ok(), AlertField::Group)
    }

    /// The term of a search that keeps it to the caller's groups: `group:east,west`.
    pub fn group_term(&self) -> Option<String> {
        let names = Vec::from_iter(self.groups.as_ref()?.iter().map(GroupName::as_str));
        (!names.is_empty()).then(|| format!("group:{}", names.join(",")))
    }

    /// A stored query also finds what comes later, so what it finds today proves nothing. All its terms must
    /// hold, so one that names only the caller's groups is enough.
    fn permit_query<F: PartialEq>(
        &self,
        thing: impl Display,
        search: Option<Search<F>>,
        group: F,
    ) -> Result<(), Problem> {
        let Some(own) = &self.groups else { return Ok(()) };
        let on_group = On::Field(group);
        let is_own = |value: &String| own.iter().any(|it| it.as_str().eq_ignore_ascii_case(value));
        let confines =
            |term: &Term<F>| term.on == on_group && !term.negated && term.values.iter().all(is_own);
        if search.is_some_and(|search| search.terms.iter().any(confines)) {
            return Ok(());
        }
        let way_out = self.group_term().map(|term| format!("Its query must have {term}."));
        Err(self
            .refusal(format!("{thing} can reach other groups"), way_out.as_deref().unwrap_or(ASK)))
    }

    /// A refusal that gives its cause, the caller's groups and a way out.
    pub fn refusal(&self, cause: impl Display, way_out: &str) -> Problem {
        Problem::forbidden(match self.groups.as_deref().unwrap_or_default() {
            [] => format!("{cause}, and you are an operator of no group at this site. {way_out}"),
            own => format!("{cause}, and you are an operator only of {}. {way_out}", list(own)),
        })
    }
}

impl Role {
    /// The role with its limit, if it has one: "operator of east and west".
    pub fn within(self, groups: Option<&[GroupName]>) -> String {
        match groups.filter(|_| self >= Self::Operator) {
            None => self.to_string(),
            Some([]) => format!("{self} of no group here"),
            Some(groups) => format!("{self} of {}", list(groups)),
        }
    }
}

const ASK: &str = "Ask an admin, or an operator who may do this.";

#[cfg(test)]
mod tests {
    use super::*;

    fn operator(groups: Option<&[&str]>) -> Caller {
        let groups = groups.map(|names| names.iter().map(|it| it.parse().unwrap()).collect());
        let (name, role) = ("ada".to_owned(), Role::Operator);
        Caller { name, role, groups, user: None, token: None, origin: None }
    }

    #[test]
    fn only_a_term_that_names_own_groups_confines_a_query() {
        let caller = operator(Some(&["east", "north"]));
        for query in ["group:east", "env=prod group:EAST,north", "group:* group:east"] {
            assert_eq!(caller.permit_silence("It", query), Ok(()), "{query}");
        }
        for query in
            ["", "east", "group:", "group:east,west", "group:ea*", "-group:east", "group=east"]
        {
            let refusal = caller.permit_silence("It", query).unwrap_err();
            assert!(refusal.detail.ends_with("must have group:east,north."), "{query}: {refusal}");
        }
        assert_eq!(operator(None).permit_silence("It", ""), Ok(()));
    }

    #[test]
    fn an_operator_whose_groups_are_all_gone_operates_nothing() {
        let (caller, east) = (operator(Some(&[])), "east".parse().unwrap());
        assert!(!caller.operates(Some(&east)) && !caller.operates(None));
        assert!(caller.permit_silence("It", "group:east").is_err());
        assert_eq!(caller.cloud_role(), Role::Viewer);
    }
}
