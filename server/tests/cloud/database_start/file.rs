//! An SQLite file that has been lost is never taken for that of a new cloud.

use std::fs;

use roost_testkit::{Cloud, eventually};

use super::{assert_start_refused, launch};
use crate::support::*;

test_on! { [sqlite]:
    a_file_that_is_not_whole_is_refused_and_left_as_it_is,
    a_file_cut_short_beside_its_log_is_refused_every_time,
    a_deleted_file_is_a_new_cloud_only_once_nothing_of_the_old_is_left,
    a_running_server_notices_that_its_file_is_emptied,
}

test_on! { [sqlite, postgres]: servers_that_start_at_once_make_one_cloud }

async fn a_file_that_is_not_whole_is_refused_and_left_as_it_is(cloud: Cloud) {
    cloud.token("viewer").await;
    let file = cloud.sandbox.path("roost.db");
    let whole = fs::read(&file).unwrap();
    let foreign = format!("sqlite://{}?mode=rwc", cloud.sandbox.path("other.db").display());
    roost_testkit::Session::open(&foreign).await.run("CREATE TABLE other (id BIGINT)").await;

    for (left, cause) in [
        (&whole[..0], "emptied"),
        (&whole[..1], "emptied"),
        (&whole[..4096], "cut short"),
        (&whole[..whole.len() / 2], "cut short"),
        (&whole[..whole.len() - 100], "cut short"),
        (&vec![0; whole.len()], "damaged"),
        (&fs::read(cloud.sandbox.path("other.db")).unwrap(), "holds no cloud"),
    ] {
        fs::write(&file, left).unwrap();
        assert_start_refused(&cloud, cause).await;
        cloud.run("token create --name t --role admin").fails_with("restore a backup").await;
        assert!(fs::read(&file).unwrap() == left, "a file of {} bytes was changed", left.len());
    }
    fs::write(&file, whole).unwrap();
    cloud.server("a").await;
}

async fn a_file_cut_short_beside_its_log_is_refused_every_time(cloud: Cloud) {
    let mut a = cloud.server("a").await;
    // The log gets the first page, and with it a size that the file does not have.
    let growth = "CREATE TABLE more AS SELECT zeroblob(100000) AS filler";
    cloud.database.session().await.run(growth).await;
    a.process.kill();
    let (file, log) = (cloud.sandbox.path("roost.db"), cloud.sandbox.path("roost.db-wal"));
    let (whole, logged) = (fs::read(&file).unwrap(), fs::read(&log).unwrap());

    for length in [whole.len() * 3 / 4, whole.len() * 3 / 4, 0] {
        fs::File::options().write(true).open(&file).unwrap().set_len(length as u64).unwrap();
        assert_start_refused(&cloud, "cut short").await;
        assert!(fs::read(&log).unwrap() == logged, "the log was changed");
    }
    fs::write(&file, whole).unwrap();
    a.restart().await;
}

async fn a_deleted_file_is_a_new_cloud_only_once_nothing_of_the_old_is_left(cloud: Cloud) {
    let mut a = cloud.server("a").await;
    fs::remove_file(cloud.sandbox.path("roost.db")).unwrap();
    a.process.logs("has been deleted").await;
    assert_start_refused(&cloud, "a server still runs on it").await;

    a.process.kill();
    assert_start_refused(&cloud, "roost.db-wal is left").await;

    fs::remove_file(cloud.sandbox.path("roost.db-wal")).unwrap();
    let (b, _port) = launch(&cloud, "b");
    b.logs("created a new cloud").await;
    assert_has(&b.log(), "roost.db has been deleted");
}

async fn a_running_server_notices_that_its_file_is_emptied(cloud: Cloud) {
    let mut a = cloud.server("a").await;
    fs::write(cloud.sandbox.path("roost.db"), "").unwrap();

    a.process.logs("has been emptied").await;
    eventually("it misses its database", || a.api.status(), |it| it.database_lost_at.is_some())
        .await;
    a.process.kill();
    assert_start_refused(&cloud, "emptied").await;
}

async fn servers_that_start_at_once_make_one_cloud(cloud: Cloud) {
    // This is what a crash in the making of a file leaves.
    cloud.sandbox.write("roost.db.presence/new.db", "half a file");
    let servers = ["a", "b", "c", "d"].map(|name| launch(&cloud, name));
    for (server, _) in &servers {
        server.logs("and serves at").await;
    }
    let joined = cloud.database.session().await.count("SELECT COUNT(*) FROM servers").await;
    assert_eq!(joined.unwrap(), 4);
}
