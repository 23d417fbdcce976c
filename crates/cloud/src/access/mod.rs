//! Finds out who is asking, and does the slow parts of managing users and tokens: hashing and the authority.

mod authority;
mod confirmation;
mod credentials;
mod envelope;
mod last_uses;
mod lists;
mod login;
mod password;
mod passwords_off;
mod rotation;
mod sign_in;
mod single_sign_on;
mod tries;

pub use self::authority::{authorities, authority};
pub use self::confirmation::confirmed_caller;
pub use self::credentials::{assign_owners, authenticate, find_token, issue_token, manage};
pub(crate) use self::last_uses::LastUseRecorder;
pub use self::last_uses::LastUses;
pub use self::lists::{list_sessions, list_tokens, list_users};
pub use self::login::redeem_login_code;
pub use self::password::hash as hash_password;
pub use self::passwords_off::{check_link_is_usable, check_passwords_are_on};
pub use self::rotation::{begin_rotation, retire_authority};
pub use self::sign_in::{accept_invitation, change_password, read_invitation, sign_in};
pub use self::single_sign_on::{Step, approve_login, begin_single_sign_on, finish_single_sign_on};
pub use self::tries::Tries;
