//! The memory limit of the container that this process runs in, and how much of it is used.

use std::fs;
use std::path::Path;

#[derive(Debug, PartialEq, Eq)]
pub struct Memory {
    pub used: u64,
    pub limit: u64,
}

/// What one version of cgroups calls things.
struct Version {
    /// Its name in `/proc/self/cgroup`, and its folder.
    controller: &'static str,
    limit: &'static str,
    usage: &'static str,
    idle_cache: &'static str,
}

const VERSIONS: [Version; 2] = [
    Version {
        controller: "memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        idle_cache: "total_inactive_file",
    },
    Version {
        controller: "",
        limit: "memory.max",
        usage: "memory.current",
        idle_cache: "inactive_file",
    },
];

/// `None` if nothing limits this process to less than the host has.
pub fn memory(host_total: u64) -> Option<Memory> {
    let membership = fs::read_to_string("/proc/self/cgroup").ok()?;
    tightest(Path::new("/sys/fs/cgroup"), &membership, host_total)
}

/// The limit of every group above this one applies too. A container sees its own group at the root,
/// whatever path it is told.
fn tightest(root: &Path, membership: &str, host_total: u64) -> Option<Memory> {
    let limits = VERSIONS.iter().flat_map(|version| {
        let groups = version.group_in(membership).ancestors();
        groups.filter_map(|group| version.read(&root.join(version.controller).join(group)))
    });
    let limits = limits.filter(|memory| memory.limit < host_total);
    limits.min_by_key(|memory| memory.limit.saturating_sub(memory.used))
}

impl Version {
    fn group_in<'a>(&self, membership: &'a str) -> &'a Path {
        let path = membership.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|it| it == self.controller).then_some(path)
        });
        Path::new(path.unwrap_or_default().trim_start_matches('/'))
    }

    /// As in `docker stats`, cached files that the kernel is ready to drop do not count as used.
    fn read(&self, group: &Path) -> Option<Memory> {
        let text = |file| fs::read_to_string(group.join(file)).unwrap_or_default();
        let limit = text(self.limit).trim().parse().ok()?;
        let usage: u64 = text(self.usage).trim().parse().ok()?;
        let idle = text("memory.stat")
            .lines()
            .find_map(|line| line.strip_prefix(self.idle_cache)?.trim().parse().ok());
        Some(Memory { used: usage.saturating_sub(idle.unwrap_or(0)), limit })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(membership: &str, files: &[(&str, &str)]) -> Option<Memory> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        tightest(root.path(), membership, 10_000)
    }

    #[test]
    fn version_2_counts_the_limit_of_a_group_above_and_not_idle_cache() {
        let files = [
            ("pod/agent/memory.max", "max"),
            ("pod/agent/memory.current", "100"),
            ("pod/memory.max", "1000"),
            ("pod/memory.current", "990"),
            ("pod/memory.stat", "anon 300\nactive_file 90\ninactive_file 600"),
        ];
        assert_eq!(read("0::/pod/agent\n", &files), Some(Memory { used: 390, limit: 1_000 }));
        assert_eq!(read("0::/pod/agent\n", &files[..2]), None);
    }

    #[test]
    fn version_1_finds_a_container_s_group_at_the_root() {
        let with_limit = |limit| {
            let files = [
                ("memory/memory.limit_in_bytes", limit),
                ("memory/memory.usage_in_bytes", "900"),
                ("memory/memory.stat", "inactive_file 1\ntotal_inactive_file 100"),
            ];
            read("5:cpu,cpuacct:/x\n4:memory:/docker/abc\n0::/\n", &files)
        };
        assert_eq!(with_limit("1000"), Some(Memory { used: 800, limit: 1_000 }));
        assert_eq!(with_limit("9223372036854771712"), None);
    }
}
