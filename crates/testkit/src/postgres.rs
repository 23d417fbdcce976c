//! A real PostgreSQL cluster of one test's own, which the test may therefore stop and stall.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use rustix::process::{Signal, geteuid};
use sqlx::{AnyConnection, Connection};
use tempfile::TempDir;

use crate::{Port, Process, Proxy, Session, SmallDisk, eventually};

/// The folder of PostgreSQL's programs.
static PROGRAMS: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let on_path = env::var_os("PATH").unwrap_or_default();
    let chosen = env::var_os("PG_BIN").map(PathBuf::from).into_iter();
    let mut folders =
        chosen.chain(env::split_paths(&on_path)).chain(debian.map(|v| v.path().join("bin")));
    folders.find(|folder| {
        ["initdb", "postgres", "pg_basebackup"].iter().all(|name| folder.join(name).is_file())
    })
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
    folder: TempDir,
}

impl Postgres {
    pub(crate) async fn create() -> Self {
        let cluster = Self::start(unpack_template(), &[]);
        // Roost must get by with no more rights than owning its database.
        let mut session = cluster.superuser().await;
        session.run("CREATE ROLE roost LOGIN; ALTER DATABASE postgres OWNER TO roost").await;
        cluster
    }

    pub(crate) fn start(folder: TempDir, settings: &[&str]) -> Self {
        let (mut postgres, port) = (unprivileged(&program("postgres"), &folder), Port::reserve());
        postgres.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
        postgres
            .args(["--shared_buffers=16MB", "--dynamic_shared_memory_type=mmap"])
            .args(settings);
        Self { postmaster: Process::spawn("PostgreSQL", postgres), port, folder }
    }

    pub fn address(&self) -> std::net::SocketAddr {
        self.port.address()
    }

    /// A standby that streams from this cluster, and the proxy through which it does.
    pub async fn replica(&self) -> (Self, Proxy) {
        let (folder, stream) = (shared_folder(), Proxy::to(&self.port).await);
        let mut copy = unprivileged(&program("pg_basebackup"), &folder);
        copy.args([
            "--pgdata=data",
            "--write-recovery-conf",
            "--checkpoint=fast",
            "--no-sync",
            "--dbname",
        ]);
        output_of(copy.arg(url("postgres", &stream.port, "postgres")));
        let replica = Self::start(folder, &[]);
        replica.superuser().await;
        (replica, stream)
    }

    pub async fn promote(&self) {
        self.superuser().await.run("SELECT pg_promote()").await;
    }

    /// From now on it takes the role `roost` only over TLS.
    pub async fn demand_tls(&mut self, certificate: &str, key: &str) {
        let rules = "hostssl all roost 127.0.0.1/32 trust\nhost all postgres 127.0.0.1/32 trust\n";
        self.install(&[("server.crt", certificate), ("server.key", key), ("pg_hba.conf", rules)]);
        self.restart_with(&["--ssl=on"]).await;
    }

    /// Puts files into its data folder, where it finds them at its next start.
    pub fn install(&self, files: &[(&str, &str)]) {
        for &(name, text) in files {
            fs::write(self.folder.path().join(name), text).unwrap();
            output_of(
                unprivileged(Path::new("install"), &self.folder).args(["-m600", name, "data"]),
            );
        }
    }

    /// From now on it also listens on a Unix socket, in the folder that this returns.
    pub async fn open_socket(&mut self) -> PathBuf {
        let folder = self.folder.path().to_owned();
        self.restart_with(&[&format!("--unix_socket_directories={}", folder.display())]).await;
        folder
    }

    /// Makes the database `small`, whose tables are all on a disk of this size.
    pub async fn database_on_small_disk(&self, megabytes: u32) -> SmallDisk {
        let unshare = unprivileged(Path::new("unshare"), &self.folder);
        let folder = self.folder.path().join("small");
        let disk = SmallDisk::mount_with(unshare, &folder, megabytes).await;
        let space = format!("CREATE TABLESPACE small LOCATION '{}'", disk.path("").display());
        let mut session = self.superuser().await;
        sqlx::raw_sql(sqlx::AssertSqlSafe(space)).execute(&mut session.0).await.unwrap();
        session.run("CREATE DATABASE small OWNER roost TABLESPACE small").await;
        // Until they are written, its files have holes that take no space.
        session.run("CHECKPOINT").await;
        disk
    }

    /// One of PostgreSQL's client programs, untouched by the developer's own settings.
    pub fn program(name: &str) -> Command {
        let mut command = Command::new(program(name));
        command.env_clear();
        command
    }

    /// Runs one of PostgreSQL's client programs on it as `roost`, and returns what that printed.
    pub fn client(&self, name: &str, arguments: &[&str]) -> Vec<u8> {
        output_of(
            Command::new(program(name))
                .arg("--dbname")
                .arg(url("roost", &self.port, "postgres"))
                .args(arguments),
        )
    }

    /// PgBouncer in front of it, in `transaction` or `session` mode, and the URL that leads through that.
    pub async fn pooler(&self, mode: &str) -> (impl Sized + use<>, String) {
        let (folder, port) = (shared_folder(), Port::reserve());
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=roost\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
 listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = {mode}\n",
            self.port
        );
        fs::write(folder.path().join("pgbouncer.ini"), settings).unwrap();
        let binary = Path::new("/usr/sbin/pgbouncer");
        assert!(binary.exists(), "PgBouncer is missing: install the Debian package pgbouncer");
        let mut command = unprivileged(binary, &folder);
        command.arg("pgbouncer.ini");
        let process = Process::spawn("PgBouncer", command);
        eventually(
            "PgBouncer listens",
            || tokio::net::TcpStream::connect(port.address()),
            |_| true,
        )
        .await;
        let url = url("roost", &port, "postgres");
        ((process, folder, port), url)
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

    pub async fn superuser(&self) -> Session {
        superuser(&self.port, "postgres").await
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

pub(crate) fn url(user: &str, port: &Port, database: &str) -> String {
    format!("postgres://{user}@{}/{database}", port.address())
}

pub(crate) async fn superuser(port: &Port, database: &str) -> Session {
    // sqlx cannot read every certificate that a test may have it show.
    let url = url("postgres", port, database) + "?sslmode=disable";
    let connect = async || AnyConnection::connect(&url).await;
    Session(eventually("PostgreSQL takes clients", connect, |_| true).await)
}

/// The folder of a new cluster.
pub(crate) fn unpack_template() -> TempDir {
    let folder = shared_folder();
    fs::write(folder.path().join("template.tar"), &*TEMPLATE).unwrap();
    output_of(Command::new("tar").current_dir(&folder).args(["-xpf", "template.tar"]));
    folder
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
