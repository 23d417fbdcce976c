//! Who is asking: tokens, users, their sign-ins and one-time links.

mod credentials;
mod expiry;
mod group_limits;
mod invitations;
mod limited;
mod ownerless;
mod owners;
mod tokens;
mod users;

pub use self::credentials::{
    COMMAND_LINE, ROOST, as_owner, authenticate, authenticate_token, describe_tokens, signing_in,
};
pub(crate) use self::credentials::{find_user, invites, revoke, user_as_caller};
pub use self::expiry::{expiring_tokens, record_token_uses};
pub(crate) use self::group_limits::limit_in_words;
pub use self::invitations::{
    accept_invitation, invite, invite_first_admin, invited_name, list_invitations, read_invitation,
    reset_password, revoke_invitation,
};
pub(crate) use self::limited::{is_own_credential, is_within, limited_caller, standing_limit};
pub use self::ownerless::{AccessEvents, assign_owners, is_ownerless};
pub(crate) use self::owners::{depends_on_user, end_grants, follow_user};
pub use self::tokens::{create_token, revoke_token, token_dependents};
pub use self::users::{
    SIGN_IN_LIFETIME, SignedIn, change_own_password, create_user, delete_user, list_users,
    patch_user, read_user, sign_in, sign_out, user_dependents,
};
