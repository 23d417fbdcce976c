//! The host check, beside `df` and on real mounts.

use std::fs;

use roost_model::CheckStatus::{Critical, Ok, Warning};
use roost_model::{CheckKind, CheckSpec, Observation};

use crate::support::*;

fn calm() -> CheckSpec {
    CheckSpec {
        cpu_percent: NEVER,
        memory_percent: NEVER,
        disk_percent: NEVER,
        load_per_cpu: NEVER,
        ..spec(CheckKind::Host, "")
    }
}

/// Each is a new probe, which knows as little as an agent that has just started.
async fn judge_disks() -> Observation {
    run(CheckSpec { disk_percent: None, ..calm() }).await
}

/// `field` is `pcent` or `ipcent`.
async fn df(field: &str, place: &str) -> f64 {
    let table = sh(&format!("df --output={field} '{place}'")).await;
    table.lines().last().unwrap().trim_matches([' ', '%']).parse().unwrap()
}

#[tokio::test]
async fn host_measures_and_applies_thresholds() {
    let observation = run(calm()).await;
    assert_found(&observation, Ok, "cpu");
    let names = metric_names(&observation);
    assert!(["cpu", "memory", "load"].iter().all(|name| names.contains(name)), "{names:?}");

    let strict = run(CheckSpec { memory_percent: ALWAYS, ..calm() }).await;
    assert!(strict.status == Warning && strict.output.starts_with("memory"), "{strict:?}");
}

#[tokio::test]
async fn this_host_s_own_disk_is_as_full_as_df_says() {
    // Others write to it meanwhile.
    let both = async || {
        Result::<_, ()>::Ok((metric(&run(calm()).await, "disk /"), df("pcent", "/").await))
    };
    roost_testkit::eventually("they agree", both, |(ours, theirs)| ours == theirs).await;
}

#[tokio::test]
async fn space_and_inodes_are_df_s_and_a_full_disk_stays_critical_when_read_only() {
    let test = "host::space_and_inodes_are_df_s_and_a_full_disk_stays_critical_when_read_only";
    if !is_isolated(test).await {
        return;
    }
    sh("mount -t tmpfs none /run; mkdir /run/ner '/run/my disk' /run/bound
        mount -t tmpfs -o size=1m none /run/ner; head -c 170000 /dev/zero > /run/ner/file
        mount --bind /run/ner /run/bound
        mount -t tmpfs -o nr_inodes=40 none '/run/my disk'; cd '/run/my disk'; touch $(seq 38)")
    .await;
    let found = judge_disks().await;
    for place in ["/run/ner", "/run/my disk"] {
        assert_eq!(metric(&found, &format!("disk {place}")), df("pcent", place).await);
        assert_eq!(metric(&found, &format!("inodes {place}")), df("ipcent", place).await);
    }
    assert_found(&found, Critical, "inodes /run/my disk 98%");
    assert!(!found.output.contains("/run/bound"), "{found:?}");

    sh("umount '/run/my disk'; cat /dev/zero > /run/ner/file || true").await;
    assert_found(&judge_disks().await, Critical, "disk /run/ner 100%");
    sh("mount --options-mode ignore -o remount,ro /run/ner").await;
    assert_found(&judge_disks().await, Critical, "disk /run/ner 100% (read-only)");
}

#[tokio::test]
async fn the_fullest_of_many_disks_is_never_left_out() {
    if !is_isolated("host::the_fullest_of_many_disks_is_never_left_out").await {
        return;
    }
    sh("mount -t tmpfs none /run; cd /run
        for n in $(seq 10 60); do mkdir $n; mount -t tmpfs -o size=64k none $n; done
        for n in $(seq 10 59); do head -c 63k /dev/zero > $n/file; truncate -s 56k $n/file; done
        head -c 64k /dev/zero > 60/file")
    .await;
    let found = judge_disks().await;
    assert_found(&found, Critical, "disk /run/60 100%");
    assert_eq!((found.metrics.len(), metric(&found, "disk /run/60")), (32, 100.0));
    assert!(["cpu", "memory", "load"].iter().all(|name| metric_names(&found).contains(name)));
}

#[tokio::test]
async fn memory_is_judged_against_a_container_s_limit() {
    if !is_isolated("host::memory_is_judged_against_a_container_s_limit").await {
        return;
    }
    // Only root can make a real group, so these stand in for the kernel's files.
    sh("mount -t tmpfs none /sys/fs/cgroup").await;
    for (file, mib) in [("memory.max", 100), ("memory.current", 98)] {
        fs::write(format!("/sys/fs/cgroup/{file}"), format!("{}\n", mib << 20)).unwrap();
    }
    let found = run(CheckSpec { memory_percent: None, ..calm() }).await;
    assert_found(&found, Critical, "memory 98% of its limit of 100 MiB");
    assert!(metric(&found, "host memory") > 0.0);
}
