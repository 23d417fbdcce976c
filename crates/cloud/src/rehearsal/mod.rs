//! Knowing before acting. A `preview` makes a change on a copy, a what-if supposes a failure, and a
//! `drill` brings one about; all three read the same forecast of a `scene`.

mod drill;
mod preview;
mod receipt;
mod scene;
