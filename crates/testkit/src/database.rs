//! A throwaway database of either kind, and a test's own way into it.

use roost_model::DatabaseKind;
use rustix::process::{Pid, Signal, kill_process};
use sqlx::{AnyConnection, Connection};

use crate::postgres::{self, Postgres};
use crate::{Proxy, Sandbox, eventually};

/// It starts empty, without even a schema.
#[derive(Debug)]
pub struct Database {
    pub url: String,
    cluster: Option<Postgres>,
}

/// A connection of the test's own. Its locks go with it when it is dropped.
#[derive(Debug)]
pub struct Session(pub(crate) AnyConnection);

/// A stopped backend, which goes on when this is dropped.
#[derive(Debug)]
pub struct Silenced(Pid);

impl Drop for Silenced {
    fn drop(&mut self) {
        kill_process(self.0, Signal::CONT).ok();
    }
}

impl Database {
    pub async fn create(kind: DatabaseKind, sandbox: &Sandbox) -> Self {
        sqlx::any::install_default_drivers();
        match kind {
            DatabaseKind::Sqlite => {
                let url = format!("sqlite://{}", sandbox.path("roost.db").display());
                Self { url, cluster: None }
            }
            DatabaseKind::Postgres => {
                let cluster = Postgres::create().await;
                Self { url: postgres::url("roost", &cluster.port), cluster: Some(cluster) }
            }
        }
    }

    pub fn kind(&self) -> DatabaseKind {
        if self.cluster.is_some() { DatabaseKind::Postgres } else { DatabaseKind::Sqlite }
    }

    pub fn postgres(&mut self) -> &mut Postgres {
        self.cluster.as_mut().expect("this test needs PostgreSQL")
    }

    /// A fault proxy in front of PostgreSQL, and the URL that leads through it.
    pub async fn proxy(&self) -> (Proxy, String) {
        let cluster = self.cluster.as_ref().expect("SQLite has no network to break");
        let proxy = Proxy::to(&cluster.port).await;
        let url = postgres::url("roost", &proxy.port);
        (proxy, url)
    }

    pub async fn session(&self) -> Session {
        match &self.cluster {
            Some(cluster) => cluster.superuser().await,
            None => Session::open(&self.url).await,
        }
    }

    /// Copies an SQLite database while it is in use.
    pub async fn back_up(&self, to: &std::path::Path) {
        let copy = sqlx::query("VACUUM INTO $1").bind(to.to_str().unwrap());
        copy.execute(&mut self.session().await.0).await.unwrap();
    }

    /// Stops one idle backend that a server has just read the revision counter through. To that server it is
    /// a connection whose packets are dropped.
    pub async fn silence_a_follower(&self) -> Silenced {
        let followers = "SELECT pid FROM pg_stat_activity WHERE state = 'idle' \
                         AND query LIKE 'SELECT % FROM cloud' ORDER BY state_change DESC";
        let mut session = self.session().await;
        let mut idle =
            async || sqlx::query_scalar::<_, i32>(followers).fetch_all(&mut session.0).await;
        loop {
            let pid = eventually("a follower is idle", &mut idle, |all| !all.is_empty()).await[0];
            let silenced = Silenced(Pid::from_raw(pid).unwrap());
            kill_process(silenced.0, Signal::STOP).unwrap();
            // It may have begun a transaction meanwhile, and would then hold everyone up.
            if idle().await.unwrap().contains(&pid) {
                return silenced;
            }
        }
    }

    /// Holds up every heartbeat and every change, but no read, until the session is dropped.
    pub async fn stall_writes(&self) -> Session {
        let mut session = self.session().await;
        let lock = match self.kind() {
            DatabaseKind::Sqlite => "BEGIN IMMEDIATE",
            DatabaseKind::Postgres => "BEGIN; LOCK TABLE cloud, heartbeats IN EXCLUSIVE MODE",
        };
        let take = async || sqlx::raw_sql(lock).execute(&mut session.0).await;
        eventually("the write lock is free", take, |_| true).await;
        session
    }
}

impl Session {
    pub async fn open(url: &str) -> Self {
        Self(AnyConnection::connect(url).await.unwrap())
    }

    pub async fn run(&mut self, script: &'static str) {
        sqlx::raw_sql(script).execute(&mut self.0).await.unwrap();
    }

    /// The answer to a `SELECT COUNT(*)`.
    pub async fn count(&mut self, query: &'static str) -> sqlx::Result<i64> {
        sqlx::query_scalar(query).fetch_one(&mut self.0).await
    }
}
