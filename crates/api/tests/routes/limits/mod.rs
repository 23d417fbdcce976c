//! An operator who is limited to some groups.

mod generated;
mod grants;
mod requests;
mod roads;
mod teams;
