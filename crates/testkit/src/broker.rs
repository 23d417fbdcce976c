//! A running broker, and what its metrics say.

use roost_model::{Role, Trust};

use crate::{Cloud, Port, Process, Server};

#[derive(Debug)]
pub struct Broker {
    pub name: String,
    pub process: Process,
    /// Where its metrics are.
    pub port: Port,
}

impl Broker {
    /// The sum of the series of `roost_broker_{name}` whose labels have `label` in them.
    pub async fn metric(&self, name: &str, label: &str) -> reqwest::Result<u64> {
        let http = reqwest::Client::builder().no_proxy().build()?;
        let text = http.get(self.port.url() + "/metrics").send().await?.text().await?;
        let prefix = format!("roost_broker_{name}{{");
        let series = text.lines().filter(|line| line.starts_with(&prefix) && line.contains(label));
        let values: Vec<u64> =
            series.filter_map(|it| it.rsplit(' ').next()?.parse().ok()).collect();
        assert!(!values.is_empty(), "there is no {name} in {text}");
        Ok(values.into_iter().sum())
    }
}

impl Cloud {
    /// Starts a broker with a viewer's token and these flags, and waits until it serves.
    pub async fn broker(&self, name: &str, flags: &str, through: &Server) -> Broker {
        let (port, server) = (Port::reserve(), through.port.url());
        let line = format!("broker --name {name} --port {port} --server {server} {flags}");
        let mut command = self.sandbox.command(&line);
        command.env("ROOST_TOKEN", self.token("viewer").await.expose());
        let process = Process::spawn(name, command);
        process.logs("serves the network").await;
        Broker { name: name.to_owned(), process, port }
    }
}

impl Server {
    /// Has its site trust the key that `roost key create` printed.
    pub async fn trust(&self, caller: &str, public_key: &str, role: Role) {
        let trust = Trust { public_key: public_key.parse().unwrap(), role };
        self.api.trust_caller(caller, &trust).await.unwrap();
    }
}
