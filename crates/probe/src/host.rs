//! The host itself: its facts, and its CPU, memory, disks and load.

use std::sync::{Arc, LazyLock};

use roost_model::{CheckSpec, CheckStatus, HostFacts, Observation, Thresholds, Time};
use sysinfo::{DiskRefreshKind, Disks, MINIMUM_CPU_UPDATE_INTERVAL, System};
use tokio::sync::Mutex;

use crate::Findings;

/// What does not change while the process runs.
pub fn facts() -> &'static HostFacts {
    static FACTS: LazyLock<HostFacts> = LazyLock::new(|| {
        let system = System::new().ok().map(refreshed);
        HostFacts {
            host_name: System::host_name().unwrap_or_default(),
            os: System::long_os_version().unwrap_or_default(),
            kernel: System::kernel_version().unwrap_or_default(),
            architecture: System::cpu_arch(),
            cpus: system.as_ref().map_or(0, |system| system.cpus().len() as u32),
            memory_bytes: system.as_ref().map_or(0, System::total_memory),
            booted_at: Time::from_millis(
                System::boot_time().unwrap_or_default().cast_signed() * 1_000,
            ),
        }
    });
    &FACTS
}

fn refreshed(mut system: System) -> System {
    system.refresh_cpu_usage();
    system.refresh_memory();
    system
}

/// Keeps the last run's CPU counters, so that each run reports the use since then.
#[derive(Debug, Default)]
pub struct Sampler(Arc<Mutex<Option<System>>>);

impl Sampler {
    pub async fn probe(&self, spec: &CheckSpec) -> Observation {
        // A dead network disk blocks its thread for good. The lock goes with it, so later runs time out
        // here instead of taking another.
        let (mut last, spec) = (Arc::clone(&self.0).lock_owned().await, spec.clone());
        let sampled = tokio::task::spawn_blocking(move || {
            sample(&mut last, &spec).map_err(|error| error.to_string())
        });
        let sampled = sampled.await.unwrap_or_else(|panic| Err(panic.to_string()));
        sampled.unwrap_or_else(|cause| {
            Observation::new(CheckStatus::Unknown, format!("cannot read the host: {cause}"))
        })
    }
}

fn sample(last: &mut Option<System>, spec: &CheckSpec) -> Result<Observation, sysinfo::Error> {
    let before = match last.take() {
        Some(system) => system,
        None => {
            let first = refreshed(System::new()?);
            std::thread::sleep(MINIMUM_CPU_UPDATE_INTERVAL);
            first
        }
    };
    let system = last.insert(refreshed(before));

    let mut findings = Findings::default();
    let mut percent = |name: String, value: f64, thresholds: Thresholds| {
        findings.say(thresholds.status(|limit| value >= limit), format!("{name} {value:.0}%"));
        findings.measure(name, value, "%");
    };
    let used =
        |free: u64, total: u64| 100.0 * total.saturating_sub(free) as f64 / total.max(1) as f64;
    percent(
        "cpu".to_owned(),
        system.global_cpu_usage().into(),
        spec.cpu_percent.unwrap_or(Thresholds::CPU_PERCENT),
    );
    let memory = used(system.available_memory(), system.total_memory());
    percent("memory".to_owned(), memory, spec.memory_percent.unwrap_or(Thresholds::MEMORY_PERCENT));
    let disks =
        Disks::new_with_refreshed_list_specifics(DiskRefreshKind::nothing().with_storage())?;
    // A read-only image is always full, and a container's bound files are not disks of their own.
    for disk in disks.iter().filter(|disk| {
        !disk.is_read_only() && disk.total_space() > 0 && disk.mount_point().is_dir()
    }) {
        let (name, full) = (
            format!("disk {}", disk.mount_point().display()),
            used(disk.available_space(), disk.total_space()),
        );
        percent(name, full, spec.disk_percent.unwrap_or(Thresholds::DISK_PERCENT));
    }

    let load = System::load_average()?.five / system.cpus().len().max(1) as f64;
    let status =
        spec.load_per_cpu.unwrap_or(Thresholds::LOAD_PER_CPU).status(|limit| load >= limit);
    findings.say(status, format!("load {load:.2} for each CPU"));
    findings.measure("load", load, "");
    Ok(findings.conclude())
}
