//! What surrounds every signed-in page: navigation, the cloud's status, toasts and dialogs.

mod account;
mod navigation;
mod status;
mod toasts;

use leptos::prelude::*;
use leptos_router::hooks::use_location;
use roost_model::{Caller, Status};

#[cfg(feature = "ssr")]
pub use account::RESTORE_THEME;
pub use navigation::title_of;

use self::account::Account;
use self::navigation::{Breadcrumbs, Navigation};
use self::status::{StaleBanner, StatusBar};
use self::toasts::ToastList;
use crate::api::query;
use crate::console::Console;
use crate::preview::HoverPreview;
use crate::widgets::{Brand, Icon, Loaded};

#[component]
pub fn Frame(children: ChildrenFn) -> impl IntoView {
    let caller = query::<Caller>(|| "me".into());
    let status = query::<Status>(|| "status".into());
    let children = StoredValue::new(children);
    view! {
        <Loaded query=caller let:caller>
            <Loaded query=status let:status>
                <Layout caller status=status.get_untracked()>
                    {children.read_value()()}
                </Layout>
            </Loaded>
        </Loaded>
    }
}

#[component]
fn Layout(caller: Signal<Caller>, status: Status, children: Children) -> impl IntoView {
    let console = Console::provide(caller, status);
    let hover_preview = HoverPreview::provide();
    let path = use_location().pathname;
    let stale = Memo::new(move |_| console.feed.stale_since().is_some());
    // Only a narrow screen ever hides the navigation.
    let unfolded = RwSignal::new(false);
    Effect::new(move || {
        document().set_title(&title_of(&path.read()));
        unfolded.set(false);
    });

    view! {
        <div class="frame" data-stale=stale>
            <a class="skip" href="#content" rel="external">
                "Skip to content"
            </a>
            <div class="sidebar" data-unfolded=unfolded>
                <div class="sidebar-head">
                    <a href="/">
                        <Brand />
                    </a>
                    <button
                        class="button unfold"
                        data-look="quiet"
                        aria-label="Navigation"
                        aria-expanded=move || unfolded.get().to_string()
                        on:click=move |_| unfolded.update(|unfolded| *unfolded ^= true)
                    >
                        {Icon::Menu.view()}
                    </button>
                </div>
                <Navigation path />
                <Account />
            </div>
            <div class="workspace">
                <header class="topbar">
                    <Breadcrumbs path />
                    <StatusBar />
                </header>
                <StaleBanner />
                <main id="content" tabindex="-1">
                    {children()}
                </main>
            </div>
            <ToastList />
            {hover_preview.view()}
            {console.dialogs.view()}
        </div>
    }
}
