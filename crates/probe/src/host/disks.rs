//! How full each file system is, by the figures of `df` and `df -i`.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::Duration;

use futures::future::join_all;
use roost_model::words::span;
use roost_model::{CheckStatus, Thresholds};
use rustix::fs::statvfs;
use rustix::io::Errno;
use tokio::time::timeout_at;

use super::mounts::FileSystem;
use crate::blocking::Calls;
use crate::findings::Findings;

/// By the places where a file system is mounted. `None` if this process can reach none of them.
type Measurements = Calls<Vec<PathBuf>, Option<Usage>>;

static MEASUREMENTS: Measurements = Calls::of(|places| measure(places));

/// In whole percent. A file system that has no limit of a kind has no figure for it.
#[derive(Debug, Clone)]
pub struct Usage {
    place: PathBuf,
    space: Option<u8>,
    inodes: Option<u8>,
}

pub struct Disk {
    file_system: FileSystem,
    /// A fault reads on from the disk's name.
    usage: Result<Option<Usage>, String>,
}

/// Asks all at once, so that one which hangs holds up no other.
pub async fn survey(file_systems: Vec<FileSystem>, patience: Duration) -> Vec<Disk> {
    survey_by(&MEASUREMENTS, file_systems, patience).await
}

async fn survey_by(
    measurements: &'static Measurements,
    file_systems: Vec<FileSystem>,
    patience: Duration,
) -> Vec<Disk> {
    let ask = |file_system: FileSystem| async move {
        let call = measurements.start_or_join(file_system.places.clone());
        let began = call.began;
        // Counted from the start of the call, so that only the first run waits for a hung one.
        let usage = match timeout_at(began + patience, call.outcome()).await {
            Ok(outcome) => outcome.map_err(|cause| format!("cannot be read: {cause}")),
            Err(_) => Err(format!("is hung: no answer for {}", span(began.elapsed()))),
        };
        Disk { file_system, usage }
    };
    join_all(file_systems.into_iter().map(ask)).await
}

fn measure(places: &[PathBuf]) -> Result<Option<Usage>, String> {
    for place in places {
        match statvfs(place) {
            Ok(it) => {
                // The blocks that are reserved for root count neither as used nor as available.
                let space = percent(it.f_blocks.checked_sub(it.f_bfree), it.f_bavail);
                let inodes = percent(it.f_files.checked_sub(it.f_ffree), it.f_ffree);
                return Ok(Some(Usage { place: place.clone(), space, inodes }));
            }
            // `df` also passes over what belongs to another user, or has just been unmounted.
            Err(Errno::ACCESS | Errno::PERM | Errno::NOENT | Errno::NOTDIR) => {}
            Err(error) => return Err(error.to_string()),
        }
    }
    Ok(None)
}

/// Rounded up, as `df` does.
fn percent(used: Option<u64>, available: u64) -> Option<u8> {
    let used = u128::from(used?);
    let whole = Some(used + u128::from(available)).filter(|whole| *whole > 0)?;
    (100 * used).div_ceil(whole).try_into().ok()
}

/// The fullest comes first, so that it is never what the limits of a result cut off.
pub fn report(disks: &[Disk], thresholds: Thresholds, findings: &mut Findings) {
    let mut readings = Vec::new();
    for Disk { file_system, usage } in disks {
        let remark = if file_system.is_read_only { " (read-only)" } else { "" };
        match usage {
            Ok(Some(Usage { place, space, inodes })) => {
                readings.extend(space.map(|full| (full, "disk", place, remark)));
                readings.extend(inodes.map(|full| (full, "inodes", place, remark)));
            }
            Ok(None) => {}
            Err(fault) => {
                let place = file_system.places.first().cloned().unwrap_or_default();
                findings.say(CheckStatus::Critical, format!("disk {} {fault}", place.display()));
            }
        }
    }
    readings.sort_by_key(|(full, ..)| Reverse(*full));
    for (full, what, place, remark) in readings {
        let (name, full) = (format!("{what} {}", place.display()), f64::from(full));
        if what == "disk" || thresholds.status(|limit| full >= limit) != CheckStatus::Ok {
            findings.percent(&name, full, thresholds, remark);
        } else {
            findings.measure(&name, full, "%");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn reserved_blocks_are_neither_used_nor_available() {
        // Of 1,000 blocks, 60 are used, 640 reserved and 300 available.
        assert_eq!(percent(Some(60), 300), Some(17));
        assert_eq!([percent(Some(5), 0), percent(Some(0), 0)], [Some(100), None]);
    }

    #[tokio::test]
    async fn a_hung_mount_is_named_costs_one_thread_and_hides_no_other() {
        static HUNG: AtomicUsize = AtomicUsize::new(0);
        static FAULTY: Measurements = Calls::of(|places| match places[0].to_str() {
            Some("/hung") => {
                HUNG.fetch_add(1, Ordering::SeqCst);
                loop {
                    std::thread::park();
                }
            }
            Some("/stale") => Err(Errno::STALE.to_string()),
            _ => Ok(Some(Usage { place: places[0].clone(), space: Some(90), inodes: Some(1) })),
        });
        for _run in 0..3 {
            let mounted =
                |place: &str| FileSystem { places: vec![place.into()], is_read_only: false };
            let all = ["/hung", "/stale", "/data"].map(mounted).into();
            let disks = survey_by(&FAULTY, all, Duration::from_secs(2)).await;
            let mut findings = Findings::default();
            report(&disks, Thresholds::DISK_PERCENT, &mut findings);

            let found = findings.conclude();
            assert_eq!((found.status, found.metrics.len()), (CheckStatus::Critical, 2));
            for part in
                ["disk /hung is hung", "disk /stale cannot be read: Stale", "disk /data 90%"]
            {
                assert!(found.output.contains(part), "{found:?}");
            }
        }
        assert_eq!(HUNG.load(Ordering::SeqCst), 1);
    }
}
