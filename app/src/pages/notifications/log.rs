//! The delivery log: each notification, how far it has come, and what its receiver last said.

use leptos::prelude::*;
use roost_model::{Notification, Page};

use crate::api;
use crate::tables::{Listing, deliveries, nothing};
use crate::url::PageState;
use crate::widgets::{Card, sorted_page};

#[component]
pub fn DeliveryLog() -> impl IntoView {
    let state = PageState::current();
    let log = api::polled::<Page<Notification>>(move || {
        sorted_page::<Notification>("notifications", state)
    });
    view! {
        <Card title="Delivery log">
            <Listing
                label="Delivery log"
                query=log
                key=deliveries::key
                columns=|| deliveries::columns(true)
                paged=true
                empty=nothing("No alert has been sent yet. Each notification shows here with its retries, but a test does not.")
            />
        </Card>
    }
}
