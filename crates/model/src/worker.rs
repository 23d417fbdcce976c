//! A server's background workers.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::word::word_enum;
use crate::{ServerName, Time};

word_enum! {
    WorkerState {
        Running = "running",
        Failing = "failing",
    }
}

/// One worker, and how its last round ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Worker {
    pub name: String,
    pub state: WorkerState,
    /// When it came into that state.
    pub since: Time,
    /// What it last did, or why it is failing.
    pub summary: String,
    /// While it keeps failing, its server is not ready.
    pub essential: bool,
    /// How many times it has been started again after a panic.
    pub restarts: u32,
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WorkerQuery {
    /// Another live server, whose report is up to 5 s old. The default is the answering server.
    pub server: Option<ServerName>,
}
