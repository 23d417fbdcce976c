//! The agent: its identity, its failover list and its link.
