//! An agent's delivery ledger: what became of every result that it has produced.

use leptos::prelude::*;
use roost_model::{AgentName, DeliveryLedger, Severity};

use crate::api;
use crate::widgets::{Card, Loaded, Notice, fact, relative, tally};

#[component]
pub fn Ledger(agent: AgentName) -> impl IntoView {
    let ledger = api::polled::<DeliveryLedger>(move || format!("agents/{agent}/ledger"));
    let as_of = move || {
        let time = ledger.with(|it| it.as_of).flatten()?;
        Some(view! { <span class="muted">"Reported " {relative(time)}</span> })
    };
    view! {
        <Card title="Delivery" aside=move || as_of>
            <Loaded query=ledger let:ledger>
                {move || account(ledger.get())}
            </Loaded>
        </Card>
    }
}

fn account(ledger: DeliveryLedger) -> impl IntoView {
    let entry = |term, count| fact(term, view! { <span class="figure">{tally(count)}</span> });
    let verdict = if ledger.dropped == 0 {
        view! {
            <p class="note">
                "None has been lost. A result stays on the agent's disk until it is stored."
            </p>
        }
        .into_any()
    } else {
        let last = ledger.last_drop.map(|at| (", last ", relative(at)));
        view! {
            <Notice tone=Severity::Warning>
                <p>
                    "Results were lost" {last}
                    ": the agent's spool was full, damaged or could not be written."
                </p>
            </Notice>
        }
        .into_any()
    };
    view! {
        <div class="ledger">
            <dl class="facts">
                {entry("Produced", ledger.produced)} {entry("Stored", ledger.stored)}
                {entry("Spooled", ledger.spooled)} {entry("Dropped", ledger.dropped)}
            </dl>
            {verdict}
        </div>
    }
}
