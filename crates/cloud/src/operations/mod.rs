//! What operators do. Each use case checks the caller's role, decides under the lock, and commits once.

mod agents;
mod configuration;
mod groups;
mod history;
mod import;
mod master;
mod migration;
mod queries;
mod servers;
mod settings;
mod sheet;

use roost_model::{Outcome, Problem};

pub(crate) use self::servers::return_to_normal;
pub(crate) use self::settings::check_settings;

const LONGEST_REASON: usize = 500;

/// An operator's reason on one line; `None` if it is blank.
pub(crate) fn reason(given: Option<&str>) -> Result<Option<String>, Problem> {
    let given = given.unwrap_or_default().replace(char::is_control, " ");
    if given.chars().count() > LONGEST_REASON {
        return Err(Problem::invalid(format!("A reason is at most {LONGEST_REASON} characters.")));
    }
    Ok(Some(given.trim().to_owned()).filter(|reason| !reason.is_empty()))
}

/// The outcome of a request that found nothing to do.
fn unchanged(summary: &str) -> Outcome {
    Outcome { summary: summary.to_owned(), event: None, moved: 0, undo: None }
}
