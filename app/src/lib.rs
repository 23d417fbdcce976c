//! The Roost console.
