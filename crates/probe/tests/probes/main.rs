//! Each kind of probe against the real thing, and beside the tool that an operator would verify it with.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod host;
mod http;
mod names;
mod plugins;
mod support;
mod tls;
