//! What an identity provider's word means for users and sign-ins, and the sign-ins of the command line.

mod accounts;
mod confirmations;
mod mapping;
mod sign_ins;

pub use self::accounts::{Person, admit, identity_of};
pub use self::confirmations::{
    Answer, claim_recheck, confirmation_of, is_being_rechecked, is_recheck_due, settle_recheck,
};
pub use self::mapping::RoleMapping;
pub use self::sign_ins::{
    LOGIN_LIFETIME, NewSignIn, check_link_is_from_host, end_of_login, end_password_sign_ins,
    store_sign_in,
};
