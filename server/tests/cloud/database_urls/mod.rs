//! A database URL means to Roost what it means to psql. Each is given to both, against a real PostgreSQL.

mod forms;
mod tls;

use std::process::Command;

use roost_testkit::{Cloud, Postgres, Process};

/// What became of one URL.
struct Outcome {
    connects: bool,
    said: String,
}

async fn outcome(cloud: &Cloud, mut command: Command, variables: &[(&str, &str)]) -> Outcome {
    let home = cloud.sandbox.path("");
    command.current_dir(&home).env("HOME", &home).envs(variables.iter().copied());
    let mut process = Process::spawn("a client", command);
    Outcome { connects: process.ends().await.success(), said: process.log() }
}

async fn roost(cloud: &Cloud, url: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut command = cloud.sandbox.command("token create --role viewer --name probe --log trace");
    command.env("ROOST_DATABASE_URL", url);
    let outcome = outcome(cloud, command, variables).await;
    assert!(!outcome.said.contains("hunter"), "{url} shows its password: {}", outcome.said);
    outcome
}

/// Demands that Roost connects exactly if psql does.
async fn as_psql(cloud: &Cloud, url: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut psql = Postgres::program("psql");
    psql.args(["--no-password", "--no-psqlrc", "--command=SELECT", url]);
    let (psql, roost) = tokio::join!(outcome(cloud, psql, variables), roost(cloud, url, variables));
    assert_eq!(roost.connects, psql.connects, "{url}\npsql: {}\nroost: {}", psql.said, roost.said);
    roost
}

impl Outcome {
    #[track_caller]
    fn assert_connects(&self) {
        assert!(self.connects, "{}", self.said);
    }

    #[track_caller]
    fn assert_refused(&self, cause: &str) {
        assert!(!self.connects && self.said.contains(cause), "no {cause:?} in: {}", self.said);
    }
}
