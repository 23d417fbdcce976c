//! Managing users.

use roost_model::action::Action;
use roost_model::{
    Caller, Dependents, EventKind, NewUser, Page, Paging, Problem, Role, Secret, User, UserName,
    UserPatch,
};
use roost_store::{Maker, UserFields};
use uuid::Uuid;

use super::owners::depends_on_user;
use super::password;
use crate::ledger::{Draft, Ledger, View};

impl Ledger {
    pub fn users(&self, caller: &Caller, paging: Paging) -> Result<Page<User>, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        let mut users: Vec<_> =
            self.view().objects().map(|(id, user)| describe(id, user)).collect();
        users.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(paging.cut(users))
    }

    pub fn user(&self, name: &UserName) -> Result<User, Problem> {
        self.view().user(name).map(|(id, user)| describe(id, user))
    }

    pub async fn create_user(&self, caller: &Caller, new: NewUser) -> Result<User, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        check_role(new.role)?;
        let password_hash = password::hash(&new.password).await?;
        self.manage(caller, |draft, _| draft.add_user(&new, password_hash)).await
    }

    pub async fn patch_user(
        &self,
        caller: &Caller,
        name: &UserName,
        patch: UserPatch,
    ) -> Result<User, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        patch.role.map(check_role).transpose()?;
        let password_hash = match &patch.password {
            Some(password) => Some(password::hash(password).await?),
            None => None,
        };
        self.manage(caller, |draft, _| {
            draft.update_user(draft.view.user(name)?.0, &patch, password_hash)
        })
        .await
    }

    /// What would end if a user were removed.
    pub fn user_dependents(&self, caller: &Caller, name: &UserName) -> Result<Dependents, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        let view = self.view();
        let (id, _) = view.user(name)?;
        Ok(view.dependents(self.now(), |grant| depends_on_user(grant, id)))
    }

    pub async fn delete_user(
        &self,
        caller: &Caller,
        name: &UserName,
    ) -> Result<Dependents, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        self.manage(caller, |draft, _| {
            let (id, user) = draft.view.user(name)?;
            draft.view.check_not_last_admin(&user)?;
            let ended = draft.view.dependents(draft.now, |grant| depends_on_user(grant, id));
            draft.author::<UserFields>(id, None)?;
            draft.event(EventKind::AccessChanged, format!("Removed the user {}.", user.name));
            draft.follow_user(id, Some(user));
            Ok(ended)
        })
        .await
    }
}

impl View {
    /// People type names in any case, so case does not tell users apart.
    pub(super) fn user(&self, name: &UserName) -> Result<(Uuid, UserFields), Problem> {
        let found = self
            .objects::<UserFields>()
            .find(|(_, user)| user.name.as_str().eq_ignore_ascii_case(name.as_str()));
        found.ok_or_else(|| Problem::no_such("user", name))
    }

    /// Whoever was given this name at this site signs in by it here, even if others know them as `name@site`.
    /// That longer name always works, so two users of one name can each sign in anywhere.
    pub(super) fn signing_in(&self, name: &UserName) -> Result<(Uuid, UserFields), Problem> {
        let is_meant = |(given, site): (&str, Uuid)| {
            let qualified = format!("{given}@{}", self.site_name(site));
            site == self.cloud.id && given.eq_ignore_ascii_case(name.as_str())
                || qualified.eq_ignore_ascii_case(name.as_str())
        };
        let meant = self.objects().find(|(id, _)| {
            self.authored.get(id).and_then(|user| user.given_name()).is_some_and(is_meant)
        });
        meant.map_or_else(|| self.user(name), Ok)
    }

    pub(super) fn check_name_is_free(&self, name: &UserName) -> Result<(), Problem> {
        self.signing_in(name)
            .map_or(Ok(()), |(_, user)| Err(Problem::name_taken("user", user.name)))
    }

    /// What a maker is called now.
    pub(crate) fn name_of(&self, maker: &Maker) -> String {
        match maker.user.and_then(|id| self.object::<UserFields>(id)) {
            Some(user) => user.name.to_string(),
            None if maker.site == self.cloud.id => maker.name.clone(),
            None => format!("{}@{}", maker.name, self.site_name(maker.site)),
        }
    }

    fn check_not_last_admin(&self, user: &UserFields) -> Result<(), Problem> {
        if is_admin(user) && self.objects().filter(|(_, user)| is_admin(user)).count() == 1 {
            return Err(Problem::conflict(format!(
                "{} is the last admin. Make another first.",
                user.name
            )));
        }
        Ok(())
    }
}

impl Draft<'_> {
    pub(super) fn add_user(
        &mut self,
        NewUser { name, role, .. }: &NewUser,
        password_hash: Secret,
    ) -> Result<User, Problem> {
        self.view.check_name_is_free(name)?;
        let (id, user) = (
            Uuid::new_v4(),
            UserFields { name: name.clone(), role: *role, password_hash, disabled: false },
        );
        self.author(id, Some(&user))?;
        self.event(EventKind::AccessChanged, format!("Added the user {name}, as {role}."));
        self.follow_user(id, None);
        Ok(describe(id, user))
    }

    pub(super) fn update_user(
        &mut self,
        id: Uuid,
        patch: &UserPatch,
        password_hash: Option<Secret>,
    ) -> Result<User, Problem> {
        let before = self.view.object::<UserFields>(id);
        let before = before.ok_or_else(|| Problem::not_found("This user has been removed."))?;
        let mut user = before.clone();
        if let Some(role) = patch.role.filter(|role| *role != user.role) {
            user.role = role;
            self.event(EventKind::AccessChanged, format!("{} now has the {role} role.", user.name));
        }
        if let Some(disabled) = patch.disabled.filter(|disabled| *disabled != user.disabled) {
            user.disabled = disabled;
            let deed = if disabled { "Disabled" } else { "Enabled" };
            self.event(EventKind::AccessChanged, format!("{deed} the user {}.", user.name));
        }
        if let Some(password_hash) = password_hash {
            user.password_hash = password_hash;
            self.event(EventKind::AccessChanged, format!("{} has a new password.", user.name));
        }
        if !is_admin(&user) {
            self.view.check_not_last_admin(&before)?;
        }
        self.author(id, Some(&user))?;
        self.follow_user(id, Some(before));
        Ok(describe(id, user))
    }
}

pub(super) fn is_admin(user: &UserFields) -> bool {
    user.role == Role::Admin && !user.disabled
}

pub(super) fn check_role(role: Role) -> Result<(), Problem> {
    match role {
        Role::Agent | Role::Peer => Err(Problem::invalid(format!(
            "A user is a viewer, an operator or an admin; {role} is a token's role."
        ))),
        Role::Viewer | Role::Operator | Role::Admin => Ok(()),
    }
}

fn describe(id: Uuid, UserFields { name, role, disabled, .. }: UserFields) -> User {
    User { id, name, role, disabled }
}
