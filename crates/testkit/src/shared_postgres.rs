//! The one PostgreSQL cluster in which each test that leaves it unharmed gets a database.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, mpsc};
use std::thread;

use sqlx::AssertSqlSafe;
use tokio::sync::OnceCell;

use crate::Port;
use crate::postgres::{Postgres, superuser, unpack_template, url};

/// A process ends with the thread that started it, so this one has a thread that lasts as long as the tests.
static CLUSTER: LazyLock<&Postgres> = LazyLock::new(|| {
    let (started, cluster) = mpsc::channel();
    thread::spawn(move || {
        let folder = unpack_template();
        // Nothing drops a static. This shell's input closes when the tests end, however they do.
        let mut remover = Command::new("sh");
        remover.args(["-c", r#"cat; sleep 1; rm -rf "$0""#]).arg(folder.path());
        let mut remover = remover
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let _input = remover.stdin.take();
        // It is never crashed, so nothing has to reach the disk.
        let settings = ["--fsync=off", "--max_connections=500", "--shared_buffers=64MB"];
        started.send(&*Box::leak(Box::new(Postgres::start(folder, &settings)))).unwrap();
        remover.wait().unwrap();
    });
    cluster.recv().expect("the shared PostgreSQL did not start")
});

/// A database of that cluster, which is dropped with this.
#[derive(Debug)]
pub struct SharedPostgres {
    pub port: &'static Port,
    pub name: String,
}

impl SharedPostgres {
    pub async fn create() -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        static ROLE: OnceCell<()> = OnceCell::const_new();
        let (port, name) =
            (&CLUSTER.port, format!("test_{}", MADE.fetch_add(1, Ordering::Relaxed)));
        let mut session = superuser(port, "postgres").await;
        ROLE.get_or_init(|| session.run("CREATE ROLE roost LOGIN")).await;
        let create = AssertSqlSafe(format!("CREATE DATABASE {name} OWNER roost"));
        sqlx::raw_sql(create).execute(&mut session.0).await.unwrap();
        Self { port, name }
    }
}

impl Drop for SharedPostgres {
    fn drop(&mut self) {
        let mut drop = Postgres::program("dropdb");
        drop.args([
            "--force",
            "--maintenance-db",
            &url("postgres", self.port, "postgres"),
            &self.name,
        ]);
        let _or_it_goes_with_the_cluster = drop.output();
    }
}
