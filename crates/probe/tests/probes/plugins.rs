//! The plugin check, with Debian's monitoring plugins and with scripts.

use std::fs;

use roost_model::CheckStatus::{Critical, Ok, Unknown, Warning};
use roost_model::{CheckKind, CheckSpec, Observation};
use roost_probe::Probe;
use roost_testkit::{Target, is_running, until};

use crate::support::*;

/// Runs a script as a plugin would be, from a folder that allows only the shell.
async fn run_script(script: &str, timeout_ms: u64) -> Observation {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/bin/sh", folder.path().join("sh")).unwrap();
    let command = shlex::try_join(["sh", "-c", script]).unwrap();
    let spec = CheckSpec { timeout_ms: Some(timeout_ms), ..spec(CheckKind::Plugin, command) };
    Probe::new(spec, [folder.path().to_owned()].into()).run().await
}

#[tokio::test]
async fn a_plugin_gives_its_exit_code_first_line_and_data() {
    for (code, status) in [Ok, Warning, Critical, Unknown].into_iter().enumerate() {
        assert_found(
            &run(spec(CheckKind::Plugin, format!("check_dummy {code} 'as asked'"))).await,
            status,
            "as asked",
        );
    }
    let load =
        run(spec(CheckKind::Plugin, format!("{PLUGINS}/check_load -w 999,999,999 -c 999,999,999")))
            .await;
    assert_found(&load, Ok, "load average");
    assert_eq!(metric_names(&load), ["load1", "load5", "load15"]);
}

#[tokio::test]
async fn a_plugin_gets_no_shell_and_comes_only_from_an_allowed_folder() {
    assert_found(
        &run(spec(CheckKind::Plugin, "check_dummy 0 '$(id); `id` $HOME'")).await,
        Ok,
        "$(id); `id` $HOME",
    );
    for outside in [
        "/bin/true",
        "true",
        "../../../bin/true",
        &format!("{PLUGINS}/../../../bin/true"),
        "/tmp/check_dummy 0",
    ] {
        assert_found(
            &run(spec(CheckKind::Plugin, outside)).await,
            Unknown,
            "that this agent allows",
        );
    }
    let unconfigured = Probe::new(spec(CheckKind::Plugin, "check_dummy 0"), [].into()).run().await;
    assert_found(&unconfigured, Unknown, "--plugin-dir");
}

#[tokio::test]
async fn a_plugin_s_output_is_capped_and_its_environment_is_not_the_agent_s() {
    let flood =
        run_script(r"printf '\377\000'; head -c 5000000 /dev/zero | tr '\0' x", 60_000).await;
    assert_eq!((flood.status, flood.output.chars().count()), (Ok, 500));
    assert!(!flood.output.contains('\0'));
    assert_found(&run_script("echo \"[$CARGO_PKG_NAME]\"", 60_000).await, Ok, "[]");
    assert_found(&run_script("echo oops >&2; kill -9 $$", 60_000).await, Unknown, "signal 9: oops");
}

#[tokio::test]
async fn a_plugin_leaves_no_child_behind_whether_it_hangs_or_ends() {
    for (ending, timeout_ms, status, text) in
        [("wait", 3_000, Critical, "timed out"), ("echo done", 60_000, Ok, "done")]
    {
        let note = tempfile::NamedTempFile::new().unwrap();
        let script = format!("sleep 300 & echo $! > {}; {ending}", note.path().display());
        assert_found(&run_script(&script, timeout_ms).await, status, text);
        let child: u32 = fs::read_to_string(note.path()).unwrap().trim().parse().unwrap();
        until("its child is gone", || is_running(child), |running| !running).await;
    }
}

#[tokio::test]
async fn the_data_of_real_plugins_is_read_to_the_last_digit() {
    let target = Target::start().await;
    let port = &target.port;
    for command in [
        format!("check_tcp -H 127.0.0.1 -p {port}"),
        format!("check_http -I 127.0.0.1 -p {port}"),
        "check_disk -w 0 -c 0 -p /".to_owned(),
        "check_procs".to_owned(),
    ] {
        let printed = sh(&format!("{PLUGINS}/{command}")).await;
        let found = run_script(&shlex::try_join(["printf", "%s", &printed]).unwrap(), 60_000).await;

        let entries: Vec<_> = printed.split_once('|').unwrap().1.split_whitespace().collect();
        assert_eq!(found.metrics.len(), entries.len(), "{printed} {found:?}");
        for (entry, metric) in entries.iter().zip(&found.metrics) {
            let reading = entry.strip_prefix(&format!("{}=", metric.name)).unwrap();
            let number = reading.split(';').next().unwrap().strip_suffix(&metric.unit).unwrap();
            assert_eq!(number.parse::<f64>().unwrap(), metric.value, "{printed}");
        }
    }
}

#[tokio::test]
async fn a_value_is_never_cut_to_a_smaller_number() {
    // The limit of `bytes` falls after the third digit of `last`.
    let straddling = async |bytes: usize| {
        let padding = bytes - "OK | first=1\n | last=123".len();
        let script = format!(
            r"echo 'OK | first=1'; head -c {padding} /dev/zero | tr '\0' x; echo ' | last=123456'"
        );
        run_script(&script, 60_000).await
    };
    assert_eq!(metric(&straddling(16 * 1024).await, "last"), 123_456.0);
    assert_eq!(metric_names(&straddling(1024 * 1024).await), ["first"]);

    let killed = run_script("printf 'OK | first=1 last=123'; kill -9 $$", 60_000).await;
    assert_eq!(metric_names(&killed), ["first"]);
}

#[tokio::test]
async fn bytes_that_are_not_text_spoil_no_number() {
    let found = run_script(r"printf 'caf\351\000ok | t\351=21\260C up=4,down=1\000'", 60_000).await;
    assert_eq!(found.output, "caf\u{fffd} ok");
    assert_eq!(["t\u{fffd}", "up", "down"].map(|name| metric(&found, name)), [21.0, 4.0, 1.0]);
}
