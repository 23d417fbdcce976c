//! Letting people and programs in, and shutting them out.

use leptos::prelude::*;
use roost_model::action::Action;
use roost_model::{
    Dependents, Group, GroupName, IssuedInvitation, IssuedToken, NewInvitation, NewToken,
    OwnAccount, Page, PasswordChange, PendingInvitation, Problem, Role, SHORTEST_PASSWORD,
    Severity, SignInMethods, Token, User, UserPatch,
};

use super::enrolment::{enrolment_fields, with_enrolment};
use super::fields::{follow, name_in, names, options};
use super::group_limit::{limit_fields, limit_in};
use super::rename::rename_dialog;
use super::sessions::sessions_dialog;
use crate::api;
use crate::console::Console;
use crate::widgets::{
    Button, Choice, Command, Dialog, Field, Fields, Form, FormDialog, Icon, Loaded, Look, Menu,
    Notice,
};

const NEEDS: Action = Action::ManageAccess;

const OWNERS: [(bool, &str); 2] = [
    (false, "You: it stops working if your account is removed"),
    (true, "The cloud: it keeps working without your account"),
];

fn roles(all: &[Role]) -> Vec<(String, String)> {
    let words = |role| match role {
        Role::Viewer => "Viewer: reads",
        Role::Operator => "Operator: also changes modes, groups, checks and rules",
        Role::Admin => "Admin: also removes things, and manages access",
        Role::Agent => "Agent: only enrols agents",
        Role::Peer => "Peer: only reads the feed, for another site",
    };
    options(all.iter().map(|role| (*role, words(*role))))
}

fn user_roles() -> Vec<(String, String)> {
    roles(&[Role::Viewer, Role::Operator, Role::Admin])
}

/// The fields that limit an operator, while that is the role that is chosen.
fn limit_of(role: RwSignal<Role>, present: Option<Vec<GroupName>>) -> AnyView {
    let fields =
        move || (role.get() == Role::Operator).then(|| untrack(|| limit_fields(present.clone())));
    fields.into_any()
}

/// A dialog whose form gives way to a secret, which is shown this once.
fn secret_dialog(
    title: String,
    submit: &'static str,
    issue: impl AsyncFn(Fields) -> Result<(String, &'static str), Problem>
    + Clone
    + Send
    + Sync
    + 'static,
    fields: impl Fn() -> AnyView + Clone + Send + Sync + 'static,
) -> AnyView {
    let issued = RwSignal::new(None);
    let on_submit =
        async move |typed| issue(typed).await.map(|secret| _ = issued.try_set(Some(secret)));
    let stage = move || match issued.get() {
        Some((text, about)) => {
            view! { <div class="form"><p>{about}</p> <Command text /></div> }.into_any()
        }
        None => {
            let (on_submit, fields) = (on_submit.clone(), fields.clone());
            untrack(|| view! { <Form submit on_submit>{fields()}</Form> }.into_any())
        }
    };
    view! { <Dialog title>{stage}</Dialog> }.into_any()
}

/// Whether this server makes one-time links, with which people choose a password.
pub fn links_are_possible() -> Signal<Result<(), Problem>> {
    let methods = api::query::<SignInMethods>(|| "sign-in/methods".into());
    Signal::derive(move || match methods.with(|it| it.password) {
        Some(false) => Err(Problem::forbidden(
            "Password sign-in is turned off. People use single sign-on, and get their roles from \
             their groups at the identity provider.",
        )),
        Some(true) | None => Ok(()),
    })
}

/// Says why a form will be refused, before it is filled in.
fn refusal_notice(possible: Signal<Result<(), Problem>>) -> AnyView {
    let notice = move || {
        let detail = possible.get().err()?.detail;
        Some(view! { <Notice tone=Severity::Warning><p>{detail}</p></Notice> })
    };
    notice.into_any()
}

#[component]
pub fn InviteButton(possible: Signal<Result<(), Problem>>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button look=Look::Primary icon=Icon::Plus needs=NEEDS possible on_press=move || dialogs.open(invite_dialog, ())>
            "Invite user"
        </Button>
    }
}

fn link_to_send(IssuedInvitation { path, .. }: IssuedInvitation) -> (String, &'static str) {
    (
        window().location().origin().unwrap_or_default() + &path,
        "Send them this link so that they can choose a password. It works once, within 24 hours.",
    )
}

pub(super) fn invite_dialog((): ()) -> AnyView {
    let issue = async |fields: Fields| {
        let request = NewInvitation {
            name: Some(name_in(&fields)?),
            role: fields.required("role")?,
            groups: limit_in(&fields)?,
        };
        api::post("invitations", &request).await.map(link_to_send)
    };
    let (role, possible) = (RwSignal::new(Role::Viewer), links_are_possible());
    let fields = move || {
        view! {
            {refusal_notice(possible)}
            <Field label="Name" name="name" required=true />
            <div class="field" on:change=follow(role)>
                <Choice label="Role" name="role" options=user_roles() />
            </div>
            {limit_of(role, None)}
        }
        .into_any()
    };
    secret_dialog("Invite a user".into(), "Create link", issue, fields)
}

fn reset_dialog(User { name, role, .. }: User) -> AnyView {
    let (title, path) =
        (format!("Reset the password of {name}"), format!("users/{name}/password-reset"));
    let effect = format!(
        "Whoever opens the link chooses a new password, and gets this {role} account. The old \
         password works until then. Using the link signs {name} out everywhere else."
    );
    let issue = async move |_| api::post(&path, &()).await.map(link_to_send);
    secret_dialog(title, "Create reset link", issue, move || {
        view! { <p>{effect.clone()}</p> }.into_any()
    })
}

#[component]
pub fn RevokeLinkButton(link: Signal<PendingInvitation>) -> impl IntoView {
    let console = Console::current();
    let revoke = move || {
        let PendingInvitation { id, invitation, .. } = link.get();
        console.perform(async move {
            api::delete::<()>(&format!("invitations/{id}")).await?;
            Ok(format!("Revoked the {invitation}."))
        });
    };
    view! {
        <Button look=Look::Danger needs=NEEDS on_press=revoke>
            "Revoke"
        </Button>
    }
}

/// Lets the signed-in user change their own password.
pub fn password_dialog((): ()) -> AnyView {
    let on_submit = async |fields: Fields| {
        if fields.verbatim("new_password") != fields.verbatim("repeated") {
            return Err(Problem::of_field("repeated", "differs from the new password"));
        }
        let change = PasswordChange {
            current_password: fields.verbatim("current_password").into(),
            new_password: fields.verbatim("new_password").into(),
        };
        api::post::<()>("me/password", &change).await?;
        Ok("Changed your password, and ended your other sessions.".to_owned())
    };
    let hint = format!("At least {SHORTEST_PASSWORD} characters. Your other sessions will end.");
    let account = api::query::<OwnAccount>(|| "me/account".into());
    let possible: Signal<Result<(), Problem>> =
        Signal::derive(move || match account.with(|it| it.issuer.is_some()) {
            Some(true) => Err(Problem::conflict(
                "You use single sign-on, so change your password at the identity provider.",
            )),
            Some(false) | None => Ok(()),
        });
    view! {
        <FormDialog title="Change your password" submit="Save" on_submit>
            {refusal_notice(possible)}
            <Field
                label="Current password"
                name="current_password"
                kind="password"
                autocomplete="current-password"
                required=true
            />
            <Field
                label="New password"
                name="new_password"
                kind="password"
                autocomplete="new-password"
                required=true
                hint
            />
            <Field
                label="Repeat it"
                name="repeated"
                kind="password"
                autocomplete="new-password"
                required=true
            />
        </FormDialog>
    }
    .into_any()
}

fn is_own(console: Console, user: &User) -> bool {
    console.caller.read_untracked().user == Some(user.id)
}

async fn toggle(User { name, disabled, .. }: User) -> Result<String, Problem> {
    let patch = UserPatch { disabled: Some(!disabled), ..UserPatch::default() };
    api::patch::<User>(&format!("users/{name}"), &patch).await?;
    Ok(format!("{} {name}.", if disabled { "Enabled" } else { "Disabled" }))
}

fn disable_self_dialog(user: User) -> AnyView {
    let on_submit = async move |_| toggle(user.clone()).await;
    view! {
        <FormDialog title="Disable your own account?" submit="Disable my account" look=Look::Danger on_submit>
            <p>"You will be signed out everywhere, and your tokens will stop working. Only another admin can enable you again."</p>
        </FormDialog>
    }
    .into_any()
}

#[component]
pub fn UserActions(user: Signal<User>, links: Signal<Result<(), Problem>>) -> impl IntoView {
    let console = Console::current();
    let switch = move || {
        let user = user.get();
        match is_own(console, &user) {
            true => console.dialogs.open(disable_self_dialog, user),
            false => console.perform(toggle(user)),
        }
    };
    let dialogs = console.dialogs;
    let is_local: Signal<Result<(), Problem>> =
        Signal::derive(move || match user.read().issuer.is_some() {
            true => Err(Problem::conflict(
                "The identity provider decides this user's role and password.",
            )),
            false => Ok(()),
        });
    let can_reset: Signal<Result<(), Problem>> =
        Signal::derive(move || is_local.get().and_then(|()| links.get()));
    view! {
        <span class="cluster">
            <Button needs=NEEDS on_press=switch>
                {move || if user.read().disabled { "Enable" } else { "Disable" }}
            </Button>
            <Menu compact=true label=format!("Actions for user {}", user.read_untracked().name)>
                <Button needs=NEEDS possible=is_local on_press=move || dialogs.open(role_dialog, user.get())>
                    "Change role…"
                </Button>
                <Button needs=NEEDS possible=can_reset on_press=move || dialogs.open(reset_dialog, user.get())>
                    "Reset password…"
                </Button>
                <Button needs=NEEDS on_press=move || dialogs.open(sessions_dialog, Some(user.get().name))>
                    "Sessions…"
                </Button>
                <Button needs=NEEDS on_press=move || dialogs.open(rename_dialog, ("user", user.read().name.to_string()))>
                    "Rename…"
                </Button>
                <Button look=Look::Danger needs=NEEDS on_press=move || dialogs.open(remove_dialog, user.get())>
                    "Remove…"
                </Button>
            </Menu>
        </span>
    }
}

fn role_dialog(user: User) -> AnyView {
    let is_own = is_own(Console::current(), &user);
    let User { name, role, groups, .. } = user;
    let chosen = RwSignal::new(role);
    let (title, submit, look) = match is_own {
        true => ("Change your own role?".to_owned(), "Change my role", Look::Danger),
        false => (format!("Change the role of {name}"), "Save", Look::Primary),
    };
    let warning = move || {
        is_own.then(|| view! {
            <Notice tone=Severity::Warning>
                <p>"With a lower role you cannot manage users. Only another admin can make you an admin again."</p>
            </Notice>
        })
    };
    let on_submit = async move |fields: Fields| {
        let patch = UserPatch {
            role: Some(fields.required("role")?),
            groups: Some(limit_in(&fields)?),
            ..UserPatch::default()
        };
        let User { role, groups, .. } = api::patch(&format!("users/{name}"), &patch).await?;
        Ok(match groups {
            None => format!("{name} has the {role} role."),
            groups => format!("{name} is an {}.", role.within(groups.as_deref())),
        })
    };
    view! {
        <FormDialog title submit look on_submit>
            {warning()}
            <div class="field" on:change=follow(chosen)>
                <Choice
                    label="Role"
                    name="role"
                    options=user_roles()
                    value=role.as_str()
                    hint="A user's tokens never grant more than the user's role does."
                />
            </div>
            {limit_of(chosen, groups)}
        </FormDialog>
    }
    .into_any()
}

fn remove_dialog(user: User) -> AnyView {
    let effect = match is_own(Console::current(), &user) {
        true => "This is your own account. You will be signed out at once, at every site.",
        false => "They are signed out at once, at every site. What they saved stays.",
    };
    let name = user.name;
    shut_out(
        format!("users/{name}"),
        format!("Remove {name}?"),
        "Remove user",
        effect,
        format!("Removed {name}."),
    )
}

/// Deletes what is at `path`, after listing the tokens and links that end with it.
fn shut_out(
    path: String,
    title: String,
    submit: &'static str,
    effect: &'static str,
    done: String,
) -> AnyView {
    // The list is read once. Read again after the deletion, it would flash "not found".
    provide_context(api::Refresh::default());
    let listed = format!("{path}/dependents");
    let dependents = api::query::<Dependents>(move || listed.clone());
    let on_submit =
        async move |_| api::delete::<Option<Dependents>>(&path).await.map(|_| done.clone());
    let also_ending = |dependents: Signal<Dependents>| {
        move || {
            let names = dependents.read().names();
            let items = names.iter().map(|it| view! { <li>{it.clone()}</li> }).collect_view();
            (!names.is_empty()).then(|| {
                view! {
                    <Notice tone=Severity::Warning>
                        <div>
                            <p>"These stop working too:"</p>
                            <ul>{items}</ul>
                        </div>
                    </Notice>
                }
            })
        }
    };
    view! {
        <FormDialog title submit look=Look::Danger on_submit>
            <p>{effect}</p>
            <Loaded query=dependents children=also_ending />
        </FormDialog>
    }
    .into_any()
}

#[component]
pub fn NewTokenButton() -> impl IntoView {
    let dialogs = Console::current().dialogs;
    view! {
        <Button look=Look::Primary icon=Icon::Plus needs=NEEDS on_press=move || dialogs.open(token_dialog, ())>
            "New token"
        </Button>
    }
}

pub(super) fn token_dialog((): ()) -> AnyView {
    let (console, role) = (Console::current(), RwSignal::new(Role::Viewer));
    let groups = api::query::<Page<Group>>(|| "groups?limit=1000".into());
    let issue = async move |fields: Fields| {
        let never_expires = fields.verbatim("expires_at").trim().eq_ignore_ascii_case("never");
        let days = fields.optional::<u16>("expires_at").ok().filter(|days| *days != Some(0));
        let days = days.or(never_expires.then_some(None)).ok_or_else(|| {
            Problem::of_field("expires_at", "must be a whole number from 1 to 65535, or never")
        })?;
        let request = NewToken {
            expires_at: days
                .map(|days| console.now() + std::time::Duration::from_hours(24 * u64::from(days))),
            never_expires,
            groups: limit_in(&fields)?,
            cloud_owned: fields.required("cloud_owned")?,
            ..NewToken::new(name_in(&fields)?, fields.required("role")?)
        };
        let request = with_enrolment(&fields, request)?;
        let IssuedToken { token, .. } = api::post("tokens", &request).await?;
        Ok((token.expose().to_owned(), "Copy the token now. It is shown this once."))
    };
    let group = move || {
        let listed =
            groups.with(|page| names(page.items.iter().map(|it| it.name.to_string()), ""))?;
        let options = [(String::new(), "No group".to_owned())].into_iter().chain(listed).collect();
        (role.get() == Role::Agent).then(|| view! { <Choice label="Affinity group" name="group" options hint="Agents that enrol with this token join this group." /> })
    };
    let account = api::query::<OwnAccount>(|| "me/account".into());
    let is_of_provider = Memo::new(move |_| account.with(|it| it.issuer.is_some()) == Some(true));
    let owner = move || match is_of_provider.get() {
        true => {
            let hint =
                "With single sign-on you cannot own a token. For your own work, run roost login.";
            view! { <Choice label="Owner" name="cloud_owned" options=options([OWNERS[1]]) hint /> }
                .into_any()
        }
        false => {
            view! { <Choice label="Owner" name="cloud_owned" options=options(OWNERS) /> }.into_any()
        }
    };
    let fields = move || {
        let all = roles(&[Role::Viewer, Role::Operator, Role::Admin, Role::Agent, Role::Peer]);
        view! {
            <Field label="Name" name="name" required=true />
            <div class="field" on:change=follow(role)>
                <Choice label="Role" name="role" options=all />
            </div>
            {limit_of(role, None)}
            {group}
            {move || (role.get() == Role::Agent).then(enrolment_fields)}
            <Field
                label="Days until it expires"
                name="expires_at"
                hint="Left empty, an agent token lasts 30 days, and any other 90. Type “never” for no expiry."
            />
            {owner}
        }
        .into_any()
    };
    secret_dialog("New token".into(), "Create token", issue, fields)
}

#[component]
pub fn RevokeButton(token: Signal<Token>) -> impl IntoView {
    let dialogs = Console::current().dialogs;
    let revoke_dialog = |Token { id, name, role, .. }| {
        let effect = match role {
            Role::Agent => {
                "No more agents can enrol with this token. Agents that have already enrolled \
                 keep working."
            }
            _ => "Every server will refuse this token, and disconnect anything that is using it.",
        };
        shut_out(
            format!("tokens/{id}"),
            format!("Revoke {name}?"),
            "Revoke token",
            effect,
            format!("Revoked {name}."),
        )
    };
    view! {
        <Button look=Look::Danger needs=NEEDS on_press=move || dialogs.open(revoke_dialog, token.get())>
            "Revoke…"
        </Button>
    }
}
