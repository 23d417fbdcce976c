//! A real file system that is small enough to fill: a tmpfs in namespaces of its own, which any user may make.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::{Process, run_within};

#[derive(Debug)]
pub struct SmallDisk {
    /// The disk is there for as long as this runs.
    _holder: Process,
    id: String,
    folder: PathBuf,
}

impl SmallDisk {
    /// Mounts it at `folder`, for the commands that [`SmallDisk::admit`] is given.
    pub async fn mount(folder: &Path, megabytes: u32) -> Self {
        let mut unshare = Command::new("setpriv");
        unshare.args(["--pdeathsig=KILL", "unshare"]);
        Self::mount_with(unshare, folder, megabytes).await
    }

    pub(crate) async fn mount_with(mut unshare: Command, folder: &Path, megabytes: u32) -> Self {
        let script = r#"mkdir -p "$0" && mount -t tmpfs -o "size=$1m" tmpfs "$0" &&
                        echo "mounted by $$" >&2 && exec setpriv --pdeathsig=KILL sleep infinity"#;
        unshare.args(["--map-root-user", "--mount", "sh", "-c", script]);
        unshare.arg(folder).arg(megabytes.to_string());
        let holder = Process::spawn("a small disk", unshare);
        Self { id: holder.logs("mounted by ").await, _holder: holder, folder: folder.to_owned() }
    }

    /// The way to one of its files from outside.
    pub fn path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/root{}/{name}", self.id, self.folder.display()).into()
    }

    /// Changes a command so that it sees the disk.
    pub fn admit(&self, command: &mut Command) {
        run_within(&self.id, "--mount", command);
    }

    /// Takes every byte that is free, as another program's log might.
    pub fn fill(&self) {
        let owner = fs::metadata(self.path("")).unwrap();
        let mut fill = Command::new("sh");
        // Only its owner is a user that the disk knows.
        if rustix::process::geteuid().is_root() {
            use std::os::unix::{fs::MetadataExt, process::CommandExt};
            fill.uid(owner.uid()).gid(owner.gid());
        }
        fill.args(["-c", r#"head -c 1G /dev/zero >>"$0""#]).arg(self.path("filler"));
        let said = String::from_utf8(fill.env("LC_ALL", "C").output().unwrap().stderr).unwrap();
        assert!(said.contains("No space left"), "the disk did not fill: {said}");
    }

    pub fn undo_filling(&self) {
        fs::File::options().write(true).open(self.path("filler")).unwrap().set_len(0).unwrap();
    }
}
