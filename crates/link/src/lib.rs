//! The frames between an agent and a server.
