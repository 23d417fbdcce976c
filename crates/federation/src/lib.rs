//! The NATS broker and caller that carry commands between sites.
