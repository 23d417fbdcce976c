//! Finds out who is asking, and does the slow parts of managing users and tokens: hashing and the authority.

mod authority;
mod credentials;
mod password;
mod rotation;
mod sign_in;
mod tries;
mod uses;

pub use self::authority::{authorities, authority};
pub use self::credentials::{assign_owners, authenticate, find_token, issue_token, manage};
pub use self::password::hash as hash_password;
pub use self::rotation::{begin_rotation, retire_authority};
pub use self::sign_in::{accept_invitation, change_password, read_invitation, sign_in};
pub use self::tries::Tries;
pub(crate) use self::uses::TokenUseRecorder;
pub use self::uses::TokenUses;
