//! The program `roost-agent` by itself.
//!
//! This target has the name of the server's process tests, so that `--test cloud` builds both programs.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::process::Command;

/// All that a command prints, and whether it succeeds.
fn outcome(command: &mut Command) -> (String, bool) {
    let output = command.output().unwrap();
    (String::from_utf8([output.stdout, output.stderr].concat()).unwrap(), output.status.success())
}

#[test]
fn the_tiny_agent_names_itself_and_what_is_wrong() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("typo.toml"), "sever = 'http://a'").unwrap();
    for (line, words, succeeds) in [
        ("--version", concat!("roost-agent ", env!("CARGO_PKG_VERSION")), true),
        ("--name web", "roost-agent: this agent has not enrolled yet", false),
        ("--name web --config typo.toml", "sever is not a setting of `roost-agent`", false),
        ("--name web --proxy socks5://me:secret@proxy", "--proxy: give an HTTP proxy's URL", false),
        ("leave --data-dir nowhere", "no agent has run in nowhere", false),
        ("failover --list --data-dir nowhere", "no agent has run in nowhere", false),
    ] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_roost-agent"));
        let (said, is_success) =
            outcome(command.env_clear().current_dir(&folder).args(line.split(' ')));
        assert!(
            said.contains(words) && !said.contains("secret") && is_success == succeeds,
            "{line}: {said}"
        );
    }
}

#[test]
fn the_tiny_agent_is_built_without_the_console_and_the_server() {
    let flags = "tree --package roost-agent --edges normal,build --prefix none --offline";
    let (tree, is_success) = outcome(Command::new(env!("CARGO")).args(flags.split(' ')));
    assert!(is_success && tree.contains("roost-probe"), "{tree}");
    for heavy in ["roost-app", "roost-store", "wasm-bindgen", "leptos", "sqlx"] {
        assert!(!tree.contains(heavy), "the agent needs {heavy}");
    }
}
