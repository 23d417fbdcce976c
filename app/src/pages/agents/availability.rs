//! How available an agent was over the last day.

use leptos::prelude::*;
use roost_model::{AgentAvailability, AgentName};

use crate::tables::availability::figures;
use crate::widgets::{Card, Loaded, more};
use crate::{api, url};

#[component]
pub fn LastDay(agent: AgentName) -> impl IntoView {
    let report = url::with_query("/availability", [("q", &*format!("name:{agent}"))]);
    let query = api::query::<AgentAvailability>(move || format!("agents/{agent}/availability"));
    view! {
        <Card title="Availability over the last day" aside=move || more("Another range", &report)>
            <Loaded query let:it>
                <div class="ledger">{move || figures(&it.read().availability)}</div>
            </Loaded>
        </Card>
    }
}
