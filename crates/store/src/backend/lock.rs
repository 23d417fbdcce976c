//! What a look at a presence lock can show.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    Held,
    /// Not held now; a live owner whose connection broke would take it back.
    Free,
    /// Not held, and of a kind that only the end of its process frees.
    Released,
}
