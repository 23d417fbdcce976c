//! A throwaway database of either kind, and a test's own way into it.

use roost_model::DatabaseKind;
use rustix::process::{Pid, Signal, kill_process};

use crate::postgres::{Postgres, superuser, url};
use crate::shared_postgres::SharedPostgres;
use crate::{Port, Proxy, RoundTrips, Sandbox, Session, eventually};

/// It starts empty, without even a schema.
#[derive(Debug)]
pub struct Database {
    pub url: String,
    home: Home,
}

#[derive(Debug)]
enum Home {
    File,
    Shared(SharedPostgres),
    Own(Box<Postgres>),
}

/// Which database a test needs.
#[derive(Debug, Clone, Copy)]
pub enum Wanted {
    Sqlite,
    /// A database in the cluster that the tests share.
    Postgres,
    /// A whole cluster, to stop, to set up differently, or to measure.
    OwnPostgres,
}

/// A stopped backend, which goes on when this is dropped.
#[derive(Debug)]
pub struct Silenced(Pid);

impl Drop for Silenced {
    fn drop(&mut self) {
        kill_process(self.0, Signal::CONT).ok();
    }
}

impl Home {
    /// PostgreSQL's port, and the name of the database.
    fn place(&self) -> Option<(&Port, &str)> {
        match self {
            Self::File => None,
            Self::Shared(shared) => Some((shared.port, &shared.name)),
            Self::Own(cluster) => Some((&cluster.port, "postgres")),
        }
    }
}

impl Database {
    pub async fn create(wanted: Wanted, sandbox: &Sandbox) -> Self {
        sqlx::any::install_default_drivers();
        let home = match wanted {
            Wanted::Sqlite => Home::File,
            Wanted::Postgres => Home::Shared(SharedPostgres::create().await),
            Wanted::OwnPostgres => Home::Own(Box::new(Postgres::create().await)),
        };
        let url = match home.place() {
            Some((port, name)) => url("roost", port, name),
            None => format!("sqlite://{}", sandbox.path("roost.db").display()),
        };
        Self { url, home }
    }

    pub fn kind(&self) -> DatabaseKind {
        self.home.place().map_or(DatabaseKind::Sqlite, |_| DatabaseKind::Postgres)
    }

    pub fn postgres(&mut self) -> &mut Postgres {
        let Home::Own(cluster) = &mut self.home else { panic!("this test needs own_postgres") };
        cluster
    }

    /// A fault proxy in front of PostgreSQL, and the URL that leads through it.
    pub async fn proxy(&self) -> (Proxy, String) {
        let (port, name) = self.home.place().expect("SQLite has no network to break");
        let proxy = Proxy::to(port).await;
        let url = url("roost", &proxy.port, name);
        (proxy, url)
    }

    /// A counter of round trips to PostgreSQL, and the URL that leads through it.
    pub async fn round_trips(&self) -> (RoundTrips, String) {
        let (port, name) = self.home.place().expect("SQLite has no round trips to count");
        let trips = RoundTrips::to(port).await;
        let url = url("roost", &trips.port, name);
        (trips, url)
    }

    pub async fn session(&self) -> Session {
        match self.home.place() {
            Some((port, name)) => superuser(port, name).await,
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
                         AND datname = current_database() AND query LIKE 'SELECT % FROM cloud;%' ORDER BY state_change DESC";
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
