//! The host itself: its facts, and its CPU, memory, disks and load.

mod cgroup;
mod disks;
mod mounts;

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use roost_model::{CheckSpec, CheckStatus, HostFacts, Observation, Thresholds, Time};
use sysinfo::{MINIMUM_CPU_UPDATE_INTERVAL, System};

use crate::findings::Findings;

/// A file system that takes longer than this to say how full it is has hung.
const DISK_PATIENCE: Duration = Duration::from_secs(5);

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
pub struct Sampler(Option<System>);

impl Sampler {
    pub async fn probe(&mut self, spec: &CheckSpec) -> Observation {
        self.sample(spec).await.unwrap_or_else(|cause| {
            Observation::new(CheckStatus::Unknown, format!("cannot read the host: {cause}"))
        })
    }

    /// Apart from the disks, it reads only the kernel's own tables, which never block.
    async fn sample(
        &mut self,
        spec: &CheckSpec,
    ) -> Result<Observation, Box<dyn Error + Send + Sync>> {
        let patience = DISK_PATIENCE.min(spec.timeout() / 2);
        let (system, disks) =
            tokio::join!(self.refresh(), disks::survey(mounts::list()?, patience));
        let system = system?;
        let mut findings = Findings::default();

        let cpu = f64::from(system.global_cpu_usage());
        findings.percent("cpu", cpu, spec.cpu_percent.unwrap_or(Thresholds::CPU_PERCENT), "");

        let total = system.total_memory();
        let of_host = share(total.saturating_sub(system.available_memory()), total);
        let thresholds = spec.memory_percent.unwrap_or(Thresholds::MEMORY_PERCENT);
        match cgroup::memory(total) {
            Some(cgroup::Memory { used, limit }) => {
                let remark = format!(" of its limit of {} MiB", limit >> 20);
                findings.percent("memory", share(used, limit), thresholds, &remark);
                findings.percent("host memory", of_host, thresholds, "");
            }
            None => findings.percent("memory", of_host, thresholds, ""),
        }

        let load = System::load_average()?.five / system.cpus().len().max(1) as f64;
        let thresholds = spec.load_per_cpu.unwrap_or(Thresholds::LOAD_PER_CPU);
        findings.judge(format!("load {load:.2} for each CPU"), load, thresholds, "");
        findings.measure("load", load, "");

        // Last, since there can be more of them than a result has room for.
        disks::report(&disks, spec.disk_percent.unwrap_or(Thresholds::DISK_PERCENT), &mut findings);
        Ok(findings.conclude())
    }

    async fn refresh(&mut self) -> Result<&System, sysinfo::Error> {
        let before = match self.0.take() {
            Some(system) => system,
            None => {
                let first = refreshed(System::new()?);
                tokio::time::sleep(MINIMUM_CPU_UPDATE_INTERVAL).await;
                first
            }
        };
        Ok(self.0.insert(refreshed(before)))
    }
}

fn share(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
