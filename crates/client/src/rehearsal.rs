//! Forecasts, drills, and files in and out.

use reqwest::header::CONTENT_TYPE;
use roost_model::{Configuration, Drill, Forecast, NewDrill, Reachability, Rebalance, Whereabouts};
use serde::de::DeserializeOwned;

use crate::{Client, Result};

impl Client {
    /// Where the agents would land if these servers and groups failed; each list has commas in it.
    pub async fn what_if(&self, servers: &str, groups: &str) -> Result<Forecast> {
        self.get(&format!("what-if?servers={servers}&groups={groups}")).await
    }

    pub async fn reachability(&self) -> Result<Vec<Reachability>> {
        self.all("reachability").await
    }

    pub async fn whereabouts(&self, agent: &str) -> Result<Whereabouts> {
        self.get(&format!("agents/{agent}/why")).await
    }

    /// The rebalance that is under way.
    pub async fn rebalance(&self) -> Result<Option<Rebalance>> {
        self.get("rebalance").await
    }

    pub async fn begin_drill(&self, drill: &NewDrill) -> Result<Drill> {
        self.post("drills", drill).await
    }

    pub async fn drill(&self, id: i64) -> Result<Drill> {
        self.get(&format!("drills/{id}")).await
    }

    pub async fn configuration(&self) -> Result<Configuration> {
        self.get("configuration").await
    }

    /// Posts a CSV file.
    pub async fn upload<T: DeserializeOwned>(&self, path: &str, file: Vec<u8>) -> Result<T> {
        let request = self.http.post(self.base.join(path)?).header(CONTENT_TYPE, "text/csv");
        Ok(self.answer(request.body(file)).await?.json().await?)
    }

    /// Every page of a list, as a CSV file.
    pub async fn csv(&self, path: &str) -> Result<String> {
        let mut url = self.base.join(path)?;
        url.query_pairs_mut().append_pair("format", "csv");
        Ok(self.answer(self.http.get(url)).await?.text().await?)
    }
}
