//! What a server does: use cases, authorization and background loops.
