//! A PostgreSQL database must be able to hold any text.

use roost_testkit::{Cloud, Postgres, Process};
use serde_json::{Value, json};

use super::{assert_start_refused, use_database};
use crate::support::*;

test_on! { [own_postgres]:
    a_cloud_in_latin1_is_refused_and_the_way_out_works,
    sql_ascii_holds_any_text,
}

/// Moves the cloud to another database, as the manual says to.
async fn move_to(cloud: &mut Cloud, name: &str) {
    let file = cloud.sandbox.path("dump");
    let mut dump = Postgres::program("pg_dump");
    dump.args(["--format=custom", "--file"]).arg(&file).arg(&cloud.database.url);
    Process::spawn("pg_dump", dump).succeeds().await;
    use_database(cloud, name);
    let mut restore = Postgres::program("pg_restore");
    restore.args(["--no-owner", "--dbname", &cloud.database.url]).arg(&file);
    Process::spawn("pg_restore", restore).succeeds().await;
}

async fn a_cloud_in_latin1_is_refused_and_the_way_out_works(mut cloud: Cloud) {
    let mut session = cloud.database.session().await;
    session.run("CREATE DATABASE latin OWNER roost ENCODING LATIN1 TEMPLATE template0").await;
    session.run("CREATE DATABASE whole OWNER roost ENCODING UTF8 TEMPLATE template0").await;
    let mut a = cloud.server("a").await;
    call(&a.api, "PUT searches/s", json!({"page": "alerts", "query": "café"})).await.unwrap();
    a.process.stop().await;

    move_to(&mut cloud, "latin").await;
    assert_start_refused(&cloud, "its encoding is LATIN1").await;

    move_to(&mut cloud, "whole").await;
    let a = cloud.server("a").await;
    assert_eq!(a.api.all::<Value>("searches").await.unwrap()[0]["query"], "café");
}

async fn sql_ascii_holds_any_text(mut cloud: Cloud) {
    let create = "CREATE DATABASE bytes OWNER roost ENCODING SQL_ASCII TEMPLATE template0";
    cloud.database.session().await.run(create).await;
    use_database(&mut cloud, "bytes");
    let mut a = cloud.server("a").await;

    call(&a.api, "PUT searches/s", json!({"page": "alerts", "query": "€日本🦉"})).await.unwrap();
    a.process.stop().await;
    a.restart().await;

    assert_eq!(a.api.all::<Value>("searches").await.unwrap()[0]["query"], "€日本🦉");
}
