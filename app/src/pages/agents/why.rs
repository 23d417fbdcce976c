//! "Why is this agent here?"

use leptos::prelude::*;
use roost_model::{AgentName, PassedOver, Whereabouts};

use crate::api;
use crate::widgets::{Card, Loaded, link};

#[component]
pub fn Why(agent: AgentName) -> impl IntoView {
    let why = api::query::<Whereabouts>(move || format!("agents/{agent}/why"));
    let answer = |Whereabouts { summary, group_reason, list_reason, passed_over, .. }| {
        let none = passed_over.is_empty();
        let passed = |PassedOver { server, reason }| {
            view! { <li>{link(&server)} {format!(" {reason}.")}</li> }
        };
        view! {
            <div class="why">
                <p>
                    <strong>{summary}</strong>
                </p>
                <p>{group_reason}</p>
                <p>{list_reason}</p>
                <h3 hidden=none>"Passed over"</h3>
                <ol aria-label="Passed over" hidden=none>
                    {passed_over.into_iter().map(passed).collect_view()}
                </ol>
            </div>
        }
    };
    view! {
        <Card title="Why is this agent here?">
            <Loaded query=why let:why>
                {move || answer(why.get())}
            </Loaded>
        </Card>
    }
}
