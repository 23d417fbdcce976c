//! What surrounds every signed-in page: navigation, the cloud's status, toasts and dialogs.

mod account;
mod map;
mod navigation;
mod palette;
mod status;
mod toasts;
mod wall;

use leptos::prelude::*;
use leptos_router::hooks::use_location;
use roost_model::{Caller, Status};

#[cfg(feature = "ssr")]
pub use account::RESTORE_THEME;
pub use map::{Spot, places, title_of};
#[cfg(feature = "ssr")]
pub use wall::WATCHDOG;

use self::account::Account;
use self::navigation::{Breadcrumbs, Navigation, Tabs};
use self::palette::Palette;
use self::status::{StaleBanner, StatusBar};
use self::toasts::ToastList;
use self::wall::WallLayout;
use crate::api::query;
use crate::console::Console;
use crate::preview::HoverPreview;
use crate::widgets::{Brand, Icon, Loaded};

#[component]
pub fn Frame(
    /// It surrounds the wall, which has no navigation.
    #[prop(optional)]
    is_wall: bool,
    children: ChildrenFn,
) -> impl IntoView {
    let caller = query::<Caller>(|| "me".into());
    let status = query::<Status>(|| "status".into());
    let children = StoredValue::new(children);
    view! {
        <Loaded query=caller let:caller>
            <Loaded query=status let:status>
                <Layout caller status=status.get_untracked() is_wall>
                    {children.read_value()()}
                </Layout>
            </Loaded>
        </Loaded>
    }
}

#[component]
fn Layout(
    caller: Signal<Caller>,
    status: Status,
    is_wall: bool,
    children: Children,
) -> impl IntoView {
    let console = Console::provide(caller, status);
    let hover_preview = HoverPreview::provide();
    if is_wall {
        return view! { <WallLayout children /> }.into_any();
    }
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
                <Palette />
                <Navigation path />
                <Account />
            </div>
            <div class="workspace">
                <header class="topbar">
                    <Breadcrumbs path />
                    <StatusBar />
                </header>
                <Tabs path />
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
    .into_any()
}
