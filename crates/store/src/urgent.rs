//! A small runtime for what must not wait behind thousands of links: heartbeats, verdicts, and the relay that
//! carries them to PostgreSQL.
//!
//! A socket is driven by the runtime that opened it, so a connection for such work is opened here too.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Handle, Runtime};

/// With two threads, a login or a verdict that keeps one busy leaves the other for heartbeats.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(2).thread_name("roost-urgent").enable_all().build()
});

/// It starts when it is first asked for, and lasts as long as the process.
pub fn runtime() -> io::Result<&'static Handle> {
    let runtime = LazyLock::force(&RUNTIME).as_ref();
    runtime.map(Runtime::handle).map_err(|error| io::Error::other(error.to_string()))
}
