//! The file systems that can fill up, from the kernel's list of mounts.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{fs, io};

/// The kernel's own, which hold no files of anyone's. To ask `autofs` would mount what it stands for.
const PSEUDO: &str = "autofs binfmt_misc bpf cgroup cgroup2 configfs debugfs devpts devtmpfs efivarfs \
                      fuse.gvfsd-fuse fuse.lxcfs fuse.portal fusectl hugetlbfs mqueue nsfs proc pstore \
                      rpc_pipefs securityfs selinuxfs sysfs tracefs";
/// These are made full, and can never be written.
const IMAGES: &str = "cramfs erofs fuse.erofsfuse fuse.fuseiso fuse.snapfuse fuse.squashfuse \
                      fuse.squashfuse_ll iso9660 romfs squashfs";

#[derive(Debug, PartialEq, Eq)]
pub struct FileSystem {
    /// Where it is mounted, shortest first. There is at least one place.
    pub places: Vec<PathBuf>,
    pub is_read_only: bool,
}

pub fn list() -> io::Result<Vec<FileSystem>> {
    fs::read("/proc/self/mountinfo").map(|table| file_systems(&table))
}

/// One line of `/proc/self/mountinfo`.
struct Mount<'a> {
    device: &'a [u8],
    place: &'a [u8],
    options: &'a [u8],
    kind: &'a str,
    source: &'a [u8],
    /// Those of the file system, wherever it is mounted.
    shared_options: &'a [u8],
}

impl<'a> Mount<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let fields: Vec<_> = line.split(|byte| *byte == b' ').collect();
        let [_, _, device, _, place, options, .., b"-", kind, source, shared_options] = fields[..]
        else {
            return None;
        };
        Some(Self {
            device,
            place,
            options,
            kind: str::from_utf8(kind).ok()?,
            source,
            shared_options,
        })
    }

    fn is_read_only(&self) -> bool {
        self.options.starts_with(b"ro") || self.shared_options.starts_with(b"ro")
    }

    /// Being read-only does not make an image: a full disk is often remounted so.
    fn can_fill_up(&self) -> bool {
        let mut options = self.shared_options.split(|byte| *byte == b',');
        match self.kind {
            "overlay" => options.any(|option| option.starts_with(b"upperdir=")),
            "udf" => !self.is_read_only(),
            kind if kind.ends_with(".AppImage") => false,
            kind => !PSEUDO.split(' ').chain(IMAGES.split(' ')).any(|it| it == kind),
        }
    }
}

/// Like `df`, it counts a file system once however often it is mounted, and not if it is covered.
fn file_systems(table: &[u8]) -> Vec<FileSystem> {
    let mounts = table.split(|byte| *byte == b'\n').filter_map(Mount::parse);
    let uppermost: HashMap<_, _> = mounts.map(|mount| (mount.place, mount)).collect();
    let mut mounts: Vec<_> = uppermost.into_values().filter(Mount::can_fill_up).collect();
    mounts.sort_by_key(|mount| (mount.place.len(), mount.place));

    let mut found = BTreeMap::new();
    for mount in mounts {
        let new = || FileSystem { places: Vec::new(), is_read_only: true };
        let file_system = found.entry((mount.device, mount.source)).or_insert_with(new);
        file_system.places.push(unescape(mount.place));
        file_system.is_read_only &= mount.is_read_only();
    }
    let mut found: Vec<_> = found.into_values().collect();
    found.sort_by(|a, b| a.places.cmp(&b.places));
    found
}

/// The kernel writes a space, a tab, a line break or a backslash as a backslash and three octal digits.
fn unescape(place: &[u8]) -> PathBuf {
    let mut parts = place.split(|byte| *byte == b'\\');
    let mut path = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        path.extend(u8::from_str_radix(&String::from_utf8_lossy(digits), 8));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_real_file_system_is_listed_once_and_no_image() {
        let table = br"20 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw
21 20 0:5 / /proc rw - proc proc rw
22 20 0:6 / /runner rw - tmpfs  rw,size=64k
23 20 0:7 / /nfs rw shared:2 master:3 - autofs systemd-1 rw
24 23 0:8 / /nfs rw - nfs4 files:/home rw,vers=4.2
25 20 0:8 / /nfs2 rw - nfs4 files:/backup rw,vers=4.2
26 20 0:9 / /not-yet rw - autofs systemd-1 rw
27 20 8:1 /srv /bound ro - ext4 /dev/sda1 rw
28 20 8:2 / /my\040disk rw - ext4 /dev/sda2 ro,errors=remount-ro
29 20 7:0 / /snap/core ro - squashfs /dev/loop0 ro
30 20 11:0 / /media/dvd ro - udf /dev/sr0 ro
31 20 0:10 / /image ro - overlay composefs ro,lowerdir=/a:/b
32 20 0:11 / /box rw - overlay overlay rw,lowerdir=/a,upperdir=/u,workdir=/w
33 20 0:12 / /sys/firmware/efi/efivars rw - efivarfs efivarfs rw
";
        let said = |it: &FileSystem| format!("{:?} {}", it.places, it.is_read_only);
        assert_eq!(
            file_systems(table).iter().map(said).collect::<Vec<_>>(),
            [
                r#"["/", "/bound"] false"#,
                r#"["/box"] false"#,
                r#"["/my disk"] true"#,
                r#"["/nfs"] false"#,
                r#"["/nfs2"] false"#,
                r#"["/runner"] false"#,
            ]
        );
    }
}
