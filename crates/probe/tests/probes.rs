//! Each kind of probe against the real thing: sockets, this host, and Debian's monitoring plugins.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::fs;
use std::path::{Path, PathBuf};

use roost_model::CheckStatus::{Critical, Ok, Unknown, Warning};
use roost_model::{CheckKind, CheckSpec, CheckStatus, Observation, Thresholds};
use roost_probe::Probe;
use roost_testkit::{Port, Target, is_running, until};

const PLUGINS: &str = "/usr/lib/nagios/plugins";
const ALWAYS: Option<Thresholds> = Some(Thresholds { warning: Some(0.0), critical: None });
const NEVER: Option<Thresholds> = Some(Thresholds { warning: None, critical: None });

fn spec(kind: CheckKind, target: impl ToString) -> CheckSpec {
    CheckSpec { kind, target: target.to_string(), timeout_ms: Some(60_000), ..CheckSpec::default() }
}

async fn run(spec: CheckSpec) -> Observation {
    let installed = Path::new(PLUGINS).join("check_dummy").exists();
    assert!(
        installed,
        "the plugins are missing: install the Debian package monitoring-plugins-basic"
    );
    Probe::new(spec, [PathBuf::from(PLUGINS)].into()).run().await
}

/// Runs a script as a plugin would be, from a folder that allows only the shell.
async fn run_script(script: &str, timeout_ms: u64) -> Observation {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/bin/sh", folder.path().join("sh")).unwrap();
    let command = shlex::try_join(["sh", "-c", script]).unwrap();
    let spec = CheckSpec { timeout_ms: Some(timeout_ms), ..spec(CheckKind::Plugin, command) };
    Probe::new(spec, [folder.path().to_owned()].into()).run().await
}

#[track_caller]
fn assert_found(observation: &Observation, status: CheckStatus, text: &str) {
    assert!(observation.status == status && observation.output.contains(text), "{observation:?}");
}

fn metric_names(observation: &Observation) -> Vec<&str> {
    observation.metrics.iter().map(|metric| metric.name.as_str()).collect()
}

#[tokio::test]
async fn http_judges_status_body_and_latency_with_one_request_each() {
    let target = Target::start().await;
    let http = || spec(CheckKind::Http, target.port.url());

    let matched = run(CheckSpec { body_contains: Some("well".to_owned()), ..http() }).await;
    assert_found(&matched, Ok, "HTTP 200 OK");
    assert_eq!(metric_names(&matched), ["latency"]);
    assert_found(
        &run(CheckSpec { body_contains: Some("ill".to_owned()), ..http() }).await,
        Critical,
        "lacks \"ill\"",
    );
    assert_found(&run(CheckSpec { expect_status: Some(204), ..http() }).await, Critical, "not 204");
    assert_found(&run(CheckSpec { latency_ms: ALWAYS, ..http() }).await, Warning, "took");
    target.answer_with(503);
    assert_found(&run(http()).await, Critical, "HTTP 503");
    assert_found(&run(CheckSpec { expect_status: Some(503), ..http() }).await, Ok, "HTTP 503");
    assert_eq!(target.requests(), 6);

    target.hang();
    assert_found(
        &run(CheckSpec { timeout_ms: Some(200), ..http() }).await,
        Critical,
        "timed out after 200 ms",
    );
}

#[tokio::test]
async fn tcp_tells_an_open_port_from_a_closed_one() {
    let (target, closed) = (Target::start().await, Port::reserve());
    assert_found(&run(spec(CheckKind::Tcp, target.port.address())).await, Ok, "connected");
    assert_found(&run(spec(CheckKind::Tcp, closed.address())).await, Critical, "refused");
}

#[tokio::test]
async fn host_measures_and_applies_thresholds() {
    let calm = CheckSpec {
        cpu_percent: NEVER,
        memory_percent: NEVER,
        disk_percent: NEVER,
        load_per_cpu: NEVER,
        ..spec(CheckKind::Host, "")
    };
    let observation = run(calm.clone()).await;
    assert_found(&observation, Ok, "cpu");
    let names = metric_names(&observation);
    assert!(["cpu", "memory", "load"].iter().all(|name| names.contains(name)), "{names:?}");
    assert!(names.iter().any(|name| name.starts_with("disk /")), "{names:?}");

    let strict = run(CheckSpec { memory_percent: ALWAYS, ..calm }).await;
    assert!(strict.status == Warning && strict.output.starts_with("memory"), "{strict:?}");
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
