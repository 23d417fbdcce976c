//! Managing users.

use roost_model::action::Action;
use roost_model::{
    Caller, EventKind, NewUser, Page, Paging, Problem, Role, Secret, User, UserName, UserPatch,
};
use roost_store::{Grant, Maker, UserFields};
use uuid::Uuid;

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

    pub async fn create_user(&self, caller: &Caller, new: NewUser) -> Result<User, Problem> {
        Action::ManageAccess.allow(caller.role)?;
        check_role(new.role)?;
        let password_hash = password::hash(&new.password).await?;
        self.change_as(&caller.name, |draft| draft.add_user(&new, password_hash)).await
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
        self.change_as(&caller.name, |draft| {
            draft.update_user(draft.view.user(name)?.0, &patch, password_hash)
        })
        .await
    }

    pub async fn delete_user(&self, caller: &Caller, name: &UserName) -> Result<(), Problem> {
        Action::ManageAccess.allow(caller.role)?;
        self.change_as(&caller.name, |draft| {
            let (id, user) = draft.view.user(name)?;
            draft.view.check_not_last_admin(&user)?;
            draft.author::<UserFields>(id, None)?;
            draft.sign_out_everywhere(id);
            draft.event(EventKind::AccessChanged, format!("Removed the user {name}."));
            Ok(())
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

    /// What a maker is called now.
    pub(crate) fn name_of(&self, maker: &Maker) -> String {
        match maker.user.and_then(|id| self.object::<UserFields>(id)) {
            Some(user) => user.name.to_string(),
            None if maker.site == self.cloud.id => maker.name.clone(),
            None => format!("{}@{}", maker.name, self.site_name(maker.site)),
        }
    }

    fn check_not_last_admin(&self, user: &UserFields) -> Result<(), Problem> {
        let is_admin = |user: &UserFields| user.role == Role::Admin && !user.disabled;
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
        if let Ok((_, user)) = self.view.user(name) {
            return Err(Problem::name_taken("user", user.name));
        }
        let (id, user) = (
            Uuid::new_v4(),
            UserFields { name: name.clone(), role: *role, password_hash, disabled: false },
        );
        self.author(id, Some(&user))?;
        self.follow_user(id, None);
        self.event(EventKind::AccessChanged, format!("Added the user {name}, as {role}."));
        Ok(describe(id, user))
    }

    pub(super) fn update_user(
        &mut self,
        id: Uuid,
        patch: &UserPatch,
        password_hash: Option<Secret>,
    ) -> Result<User, Problem> {
        let before = self.view.object::<UserFields>(id);
        let mut user =
            before.clone().ok_or_else(|| Problem::not_found("This user has been removed."))?;
        if let Some(role) = patch.role.filter(|role| *role != user.role) {
            self.view.check_not_last_admin(&user)?;
            user.role = role;
            self.event(EventKind::AccessChanged, format!("{} now has the {role} role.", user.name));
        }
        if let Some(disabled) = patch.disabled.filter(|disabled| *disabled != user.disabled) {
            self.view.check_not_last_admin(&user)?;
            user.disabled = disabled;
            let deed = if disabled { "Disabled" } else { "Enabled" };
            self.event(EventKind::AccessChanged, format!("{deed} the user {}.", user.name));
        }
        if let Some(password_hash) = password_hash {
            user.password_hash = password_hash;
            self.event(EventKind::AccessChanged, format!("{} has a new password.", user.name));
        }
        self.author(id, Some(&user))?;
        self.follow_user(id, before);
        Ok(describe(id, user))
    }

    /// Revokes what a change to a user, made at this site or another, has outdated.
    pub(crate) fn follow_user(&mut self, id: Uuid, before: Option<UserFields>) {
        let after = self.view.object::<UserFields>(id).filter(|user| !user.disabled);
        if before.is_some_and(|before| {
            after.as_ref().is_none_or(|after| after.password_hash != before.password_hash)
        }) {
            self.sign_out_everywhere(id);
        }
        if after.is_some_and(|user| user.role == Role::Admin) {
            self.revoke(|row| matches!(row.grants, Grant::Invitation { first: true, .. }));
        }
    }

    fn sign_out_everywhere(&mut self, id: Uuid) {
        self.revoke(|row| match row.grants {
            Grant::SignIn { user } | Grant::Invitation { user: Some(user), .. } => user == id,
            Grant::Token(_) | Grant::Invitation { user: None, .. } => false,
        });
    }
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
