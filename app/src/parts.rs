//! The console's code comes in parts, which the browser fetches when it first needs them. The server has them all.
//!
//! A function with `#[wasm_split]` begins a part, and `server/build.rs` moves there all that only it reaches.

use std::time::Duration;

use futures::FutureExt;
use gloo_timers::future::sleep;
use leptos::prelude::*;
use leptos::task::spawn_local_scoped_with_cancellation;
use wasm_split_helpers::SplitLoaderError;

const RETRY: Duration = Duration::from_secs(2);

pub type Fetched<T> = Result<T, SplitLoaderError>;

/// The parts that hold pages.
#[derive(Clone, Copy)]
pub enum Part {
    Topology,
    Servers,
    Monitoring,
    Setup,
}

/// The code of a part.
#[derive(Clone, Copy)]
pub enum Code<T> {
    Coming,
    /// No server answers, or the one that does has been upgraded. It is asked again.
    Missing,
    Here(T),
}

impl<T: Send + Sync + 'static> Code<T> {
    /// A part that has been fetched before is here at once.
    pub fn of<F>(fetch: impl Fn() -> F + 'static) -> ReadSignal<Self>
    where
        F: Future<Output = Fetched<T>> + 'static,
    {
        let (code, set) = signal(Self::Coming);
        let mut fetching = Box::pin(async move {
            loop {
                match fetch().await {
                    Ok(here) => return set.set(Self::Here(here)),
                    Err(_) if matches!(*code.read_untracked(), Self::Missing) => {}
                    Err(_) => set.set(Self::Missing),
                }
                sleep(RETRY).await;
            }
        });
        if fetching.as_mut().now_or_never().is_none() {
            spawn_local_scoped_with_cancellation(fetching);
        }
        code
    }

    pub fn here(self) -> Option<T> {
        if let Self::Here(here) = self { Some(here) } else { None }
    }
}
