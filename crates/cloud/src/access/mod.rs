//! Finds out who is asking, and does the slow parts of managing users and tokens: hashing and the authority.

mod credentials;
mod last_uses;
mod lists;
mod password;
mod sign_in;
mod tries;
mod uses;

pub use self::credentials::{
    assign_owners, authenticate, authority, find_token, issue_token, manage,
};
pub(crate) use self::last_uses::LastUseRecorder;
pub use self::last_uses::LastUses;
pub use self::lists::{list_sessions, list_tokens, list_users};
pub use self::password::hash as hash_password;
pub use self::sign_in::{accept_invitation, change_password, read_invitation, sign_in};
pub use self::tries::Tries;
pub(crate) use self::uses::TokenUseRecorder;
pub use self::uses::TokenUses;
