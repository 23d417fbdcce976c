//! Each server's last report on its workers.

use roost_model::{ServerName, Worker};

use crate::column::json_column;
use crate::sql::{put, record, select};
use crate::{Incarnation, Result, Store};

record! {
    pub struct WorkerReportRow in "worker_reports" by "server" {
        pub server: ServerName,
        pub incarnation: Incarnation,
        pub workers: Vec<Worker>,
    }
}

json_column!(Vec<Worker>);

pub async fn reports(store: &Store) -> Result<Vec<WorkerReportRow>> {
    select::<WorkerReportRow>().all(&mut store.connection().await?).await
}

pub async fn put_report(store: &Store, report: &WorkerReportRow) -> Result<()> {
    let connection = &mut store.connection().await?;
    store.backend.begin_write(connection).await?;
    put::<WorkerReportRow>(connection, &[report]).await?;
    connection.commit().await
}
