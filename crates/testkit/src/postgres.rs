//! A real PostgreSQL cluster of one test's own, which the test may therefore stop and stall.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use rustix::process::{Signal, geteuid};
use sqlx::{AnyConnection, Connection};
use tempfile::TempDir;

use crate::{Port, Process, Session, eventually};

/// The folder of PostgreSQL's programs.
static PROGRAMS: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let on_path = env::var_os("PATH").unwrap_or_default();
    let chosen = env::var_os("PG_BIN").map(PathBuf::from).into_iter();
    let mut folders =
        chosen.chain(env::split_paths(&on_path)).chain(debian.map(|v| v.path().join("bin")));
    folders.find(|folder| ["initdb", "postgres"].iter().all(|name| folder.join(name).is_file()))
});

/// A new cluster as a tar archive. Unpacking it costs a tenth of what `initdb` does.
static TEMPLATE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = shared_folder();
    let mut initdb = unprivileged(&program("initdb"), &folder);
    initdb.args(["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]);
    output_of(initdb.args(["--no-sync", "--wal-segsize=1", "data"]));
    output_of(Command::new("tar").current_dir(&folder).args(["-cf", "-", "data"]))
});

#[derive(Debug)]
pub struct Postgres {
    postmaster: Process,
    pub(crate) port: Port,
    _folder: TempDir,
}

impl Postgres {
    pub(crate) async fn create() -> Self {
        let mut postgres = unprivileged(&program("postgres"), Path::new("/"));
        let (folder, port) = (shared_folder(), Port::reserve());
        fs::write(folder.path().join("template.tar"), &*TEMPLATE).unwrap();
        output_of(Command::new("tar").current_dir(&folder).args(["-xpf", "template.tar"]));

        postgres.current_dir(&folder);
        postgres.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
        postgres.args(["--shared_buffers=16MB", "--dynamic_shared_memory_type=mmap"]);
        let postmaster = Process::spawn("PostgreSQL", postgres);
        let cluster = Self { postmaster, port, _folder: folder };

        // Roost must get by with no more rights than owning its database.
        let mut session = cluster.superuser().await;
        session.run("CREATE ROLE roost LOGIN; ALTER DATABASE postgres OWNER TO roost").await;
        cluster
    }

    /// Stops it as a crash would, with no word to its clients' transactions.
    pub fn crash(&mut self) {
        // Unlike a kill, this has the postmaster end its children and free its shared memory first.
        self.postmaster.end_with(Signal::QUIT);
    }

    /// Starts it again with more settings, such as `--shared_buffers=128MB`.
    pub async fn restart_with(&mut self, settings: &[&str]) {
        self.crash();
        self.postmaster.command.args(settings);
        self.recover().await;
    }

    /// Starts it again after [`Postgres::crash`].
    pub async fn recover(&mut self) {
        self.postmaster.restart();
        self.superuser().await;
    }

    pub(crate) async fn superuser(&self) -> Session {
        let url = url("postgres", &self.port);
        let connect = async || AnyConnection::connect(&url).await;
        Session(eventually("PostgreSQL takes clients", connect, |_| true).await)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

pub(crate) fn url(user: &str, port: &Port) -> String {
    format!("postgres://{user}@{}/postgres", port.address())
}

fn program(name: &str) -> PathBuf {
    let missing = "PostgreSQL is missing: install the Debian package postgresql, or set PG_BIN";
    PROGRAMS.as_ref().expect(missing).join(name)
}

/// Runs a program so that it ends with this thread, and not as root, which PostgreSQL refuses.
fn unprivileged(program: &Path, folder: impl AsRef<Path>) -> Command {
    let mut command = Command::new("setpriv");
    if geteuid().is_root() {
        command.args([format!("--reuid={NOBODY}"), format!("--regid={NOBODY}")]);
        command.arg("--clear-groups");
    }
    command.arg("--pdeathsig=QUIT").arg(program).current_dir(folder);
    command
}

const NOBODY: u32 = 65_534;

/// A folder that belongs to whoever [`unprivileged`] runs as.
fn shared_folder() -> TempDir {
    let folder = TempDir::with_prefix("roost-postgres-").unwrap();
    if geteuid().is_root() {
        std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    folder
}

fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| {
        panic!("cannot run {command:?}: {error}; install the Debian packages util-linux and tar")
    });
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
