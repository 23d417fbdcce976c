//! A typed client of the Roost API.
