//! Replaces the page that the server rendered with the same page, rendered in the browser.
//!
//! Hydrating it instead would put two more versions of every view into the wasm. It would also need both
//! halves to be built with the same flags, which `cargo install` cannot promise.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::{HtmlElement, HtmlInputElement};

use crate::api::FirstPaint;
use crate::{App, browser, routes, widgets};

#[wasm_bindgen]
pub async fn start() {
    console_error_panic_hook::set_once();
    widgets::ignore_second_clicks();
    // The page that the server rendered stays until this one can take its place.
    let _the_page_says_so = routes::pages_around(&location().pathname().unwrap_or_default()).await;
    let Some(root) = browser::find("#console") else { return };
    let before =
        Vec::from_iter(fields(&root).map(|it| (it.value(), it.matches(":focus") == Ok(true))));

    let first_paint = FirstPaint::from_document();
    let answers = first_paint.clone();
    root.set_text_content(None);
    leptos::mount::mount_to(root.clone(), move || {
        provide_context(answers);
        App()
    })
    .forget();
    first_paint.forget();

    // Somebody may have begun to type before the wasm arrived.
    for (field, (value, has_focus)) in fields(&root).zip(before) {
        if field.value() != value {
            field.set_value(&value);
            let input = web_sys::Event::new("input");
            request_animation_frame({
                let field = field.clone();
                move || _ = input.and_then(|event| field.dispatch_event(&event))
            });
        }
        if has_focus {
            _ = field.focus();
        }
    }
}

fn fields(root: &HtmlElement) -> impl Iterator<Item = HtmlInputElement> + use<> {
    browser::find_all(root, "input:not([type=checkbox])").into_iter().map(JsCast::unchecked_into)
}
