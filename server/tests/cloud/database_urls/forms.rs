//! Hosts, passwords, options and poolers.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use roost_model::Mode;
use roost_store::{FEWEST_CONNECTIONS, Store};
use roost_testkit::{Cloud, Port, Postgres};

use super::{as_psql, outcome, roost};

test_on! { [own_postgres]:
    each_form_of_url_works_for_roost_psql_and_pg_dump,
    a_password_is_found_where_psql_finds_it_and_never_shown,
    options_and_a_name_reach_the_server,
    stock_pgbouncer_works_in_session_mode_and_is_refused_in_transaction_mode,
    the_database_is_reached_while_every_blocking_thread_is_busy,
}

async fn each_form_of_url_works_for_roost_psql_and_pg_dump(mut cloud: Cloud) {
    let folder = cloud.database.postgres().open_socket().await.display().to_string();
    let (port, closed) = (cloud.database.postgres().address().port(), Port::reserve());
    let (silent, silent_url) = cloud.database.proxy().await;
    silent.black_hole();
    let (encoded, plain) = (folder.replace('/', "%2F"), cloud.database.url.clone());

    for url in [
        format!("postgres://roost@/postgres?host={folder}&port={port}"),
        format!("postgres://roost@{encoded}:{port}/postgres?sslmode=verify-full"),
        format!("postgresql://?user=roost&dbname=postgres&host=localhost&port={port}"),
        format!("postgres://roost@/postgres?host=127.0.0.1,{folder}&port={closed},{port}"),
        format!("postgres://%72oost@[::ffff:127.0.0.1]:{port}/p%6Fstgres"),
        format!("postgres://roost@localhost:{closed},localhost:{port}/postgres"),
        format!("postgres://roost@-unused.invalid:{port}/postgres?hostaddr=127.0.0.1"),
        format!("{plain}?target_session_attrs=read-write&connect_timeout=0&gssencmode=disable"),
        format!("{plain}?keepalives_idle=5&keepalives_count=2&tcp_user_timeout=9000&"),
    ] {
        as_psql(&cloud, &url, &[]).await.assert_connects();
        let mut dump = Postgres::program("pg_dump");
        dump.args(["--format=custom", "--file", "dump", &url]);
        outcome(&cloud, dump, &[]).await.assert_connects();
    }
    let variables = [("PGHOST", &*folder), ("PGPORT", &*port.to_string()), ("PGUSER", "roost")];
    as_psql(&cloud, "postgres:///postgres", &variables).await.assert_connects();

    for (url, cause) in [
        (format!("{plain}?ssl-mode=disable"), "ssl-mode"),
        (format!("{plain}?statement-cache-capacity=9"), "statement-cache-capacity"),
        (format!("{plain}?options=-c%20work_mem=1MB"), "%3D"),
        (format!("{plain}?options=-c+work_mem%3D1MB"), "+work_mem"),
        (format!("{plain}?target_session_attrs=standby"), "target_session_attrs"),
        (format!("{plain}?sslmode=require"), "does not offer TLS"),
        (format!("{silent_url}?connect_timeout=2"), "did not answer in time"),
    ] {
        as_psql(&cloud, &url, &[]).await.assert_refused(cause);
    }
    roost(&cloud, &format!("{plain}?sslcrl=list.pem"), &[]).await.assert_refused("sslcrl");
}

async fn a_password_is_found_where_psql_finds_it_and_never_shown(mut cloud: Cloud) {
    let at = cloud.database.postgres().address();
    let (password, encoded) = ("hunter+2:@/&é", "hunter+2%3A%40%2F%26%C3%A9");
    cloud.sandbox.write("passwords", "*:*:*:other:no\n127.0.0.1:*:*:roost:hunter+2\\:@/&é\n");
    fs::set_permissions(cloud.sandbox.path("passwords"), PermissionsExt::from_mode(0o600)).unwrap();
    let plain = cloud.database.url.clone();

    for (method, stored) in [
        ("scram-sha-256", "SET password_encryption = 'scram-sha-256'"),
        ("md5", "SET password_encryption = 'md5'"),
        ("password", "SET password_encryption = 'md5'"),
    ] {
        let rules = format!("host all roost all {method}\nhost all postgres all trust\n");
        cloud.database.postgres().install(&[("pg_hba.conf", &rules)]);
        cloud.database.postgres().restart_with(&[]).await;
        let mut session = cloud.database.session().await;
        session.run(stored).await;
        session.run("ALTER ROLE roost PASSWORD 'hunter+2:@/&é'").await;

        let url = |password| format!("postgres://roost:{password}@{at}/postgres");
        as_psql(&cloud, &url(encoded), &[]).await.assert_connects();
        as_psql(&cloud, &url("hunter3"), &[]).await.assert_refused("authentication failed");
    }
    as_psql(&cloud, &format!("{plain}?password={encoded}"), &[]).await.assert_connects();
    as_psql(&cloud, &format!("{plain}?passfile=passwords"), &[]).await.assert_connects();
    as_psql(&cloud, &plain, &[("PGPASSWORD", password)]).await.assert_connects();
    as_psql(&cloud, &plain, &[]).await.assert_refused("asks for a password");
    let unbound = format!("{plain}?password={encoded}&channel_binding=require");
    as_psql(&cloud, &unbound, &[]).await.assert_refused("channel_binding");
}

async fn options_and_a_name_reach_the_server(mut cloud: Cloud) {
    let mut session = cloud.database.session().await;
    session.run("CREATE SCHEMA monitoring AUTHORIZATION roost").await;
    cloud.database.url += "?options=-c%20search_path%3Dmonitoring&application_name=ops%20console";
    let [mut a, b] = cloud.servers(["a --lease 2s", "b"]).await;

    assert_eq!(session.count("SELECT COUNT(*) FROM monitoring.servers").await.unwrap(), 2);
    let named = "SELECT COUNT(DISTINCT application_name) FROM pg_stat_activity \
                 WHERE application_name ^@ 'ops console'";
    assert_eq!(session.count(named).await.unwrap(), 2);

    a.process.freeze().await;
    b.sees("a", Mode::Down).await;
    let left = async || session.count(named).await;
    roost_testkit::eventually("the judge has ended a's backends", left, |n| *n == 1).await;
}

async fn stock_pgbouncer_works_in_session_mode_and_is_refused_in_transaction_mode(
    mut cloud: Cloud,
) {
    let (_by_transaction, url) = cloud.database.postgres().pooler("transaction").await;
    let line = format!("server --name a --port {} --database-url {url}", Port::reserve());
    cloud.run(&line).fails_with("pooler in transaction mode").await;

    let (_by_session, url) = cloud.database.postgres().pooler("session").await;
    cloud.database.url = url;
    // With so long a lease, only the presence lock can tell that a has died.
    let [mut a, b] = cloud.servers(["a --lease 2m", "b"]).await;
    let _agents = cloud.swarm("web", 2, &b).await;
    b.sees_agents_home(2).await;

    a.process.kill();
    b.sees_master("b").await;
    b.sees_agents_on(2, "b").await;
}

async fn the_database_is_reached_while_every_blocking_thread_is_busy(cloud: Cloud) {
    let location = cloud.database.url.replace("127.0.0.1", "localhost").parse().unwrap();
    let open = move || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.max_blocking_threads(1).enable_all().build().unwrap();
        let (_until_the_end, slow_lookup) = std::sync::mpsc::channel::<()>();
        runtime.spawn_blocking(move || slow_lookup.recv());
        runtime.block_on(Store::open(&location, FEWEST_CONNECTIONS)).map(drop)
    };
    tokio::task::spawn_blocking(open).await.unwrap().unwrap();
}
