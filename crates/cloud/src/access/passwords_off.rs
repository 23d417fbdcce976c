//! What a server refuses when password sign-in is turned off.

use roost_model::{Problem, Secret};
use roost_state::single_sign_on::check_link_is_from_host;

use super::credentials::look_up;
use crate::node::Node;

pub fn check_passwords_are_on(node: &Node) -> Result<(), Problem> {
    match node.settings.sign_in.refuses_passwords {
        true => Err(Problem::forbidden(
            "Password sign-in is turned off, so people come in by single sign-on. On a server's host, \
             `roost user link` lets an admin in without it.",
        )),
        false => Ok(()),
    }
}

pub async fn check_link_is_usable(node: &Node, secret: &Secret) -> Result<(), Problem> {
    if !node.settings.sign_in.refuses_passwords {
        return Ok(());
    }
    let hash = look_up(&node.journal, secret).await?;
    check_link_is_from_host(&node.state(), hash)
}
