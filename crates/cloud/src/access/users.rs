//! Managing users.

use roost_model::action::Action;
use roost_model::{
    Caller, EventKind, NewUser, Page, Paging, Problem, Role, Secret, User, UserName, UserPatch,
};
use roost_store::{Grant, UserFields};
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
            draft.update_user(draft.view.user(name)?.0, patch.role, password_hash)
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

    fn check_not_last_admin(&self, user: &UserFields) -> Result<(), Problem> {
        let admins =
            self.objects::<UserFields>().filter(|(_, user)| user.role == Role::Admin).count();
        if user.role == Role::Admin && admins == 1 {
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
        let (id, user) =
            (Uuid::new_v4(), UserFields { name: name.clone(), role: *role, password_hash });
        self.author(id, Some(&user))?;
        if *role == Role::Admin {
            self.revoke(|row| matches!(row.grants, Grant::Invitation { first: true, .. }));
        }
        self.event(EventKind::AccessChanged, format!("Added the user {name}, as {role}."));
        Ok(describe(id, user))
    }

    pub(super) fn update_user(
        &mut self,
        id: Uuid,
        role: Option<Role>,
        password_hash: Option<Secret>,
    ) -> Result<User, Problem> {
        let user = self.view.object::<UserFields>(id);
        let mut user = user.ok_or_else(|| Problem::not_found("This user has been removed."))?;
        if let Some(role) = role.filter(|role| *role != user.role) {
            self.view.check_not_last_admin(&user)?;
            user.role = role;
            self.event(EventKind::AccessChanged, format!("{} now has the {role} role.", user.name));
        }
        if let Some(password_hash) = password_hash {
            user.password_hash = password_hash;
            self.sign_out_everywhere(id);
            self.event(EventKind::AccessChanged, format!("{} has a new password.", user.name));
        }
        self.author(id, Some(&user))?;
        Ok(describe(id, user))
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
        Role::Agent => Err(Problem::invalid(
            "A user is a viewer, an operator or an admin; agent is a token's role.",
        )),
        Role::Viewer | Role::Operator | Role::Admin => Ok(()),
    }
}

fn describe(id: Uuid, UserFields { name, role, .. }: UserFields) -> User {
    User { id, name, role }
}
