//! The JSON API, the agent link and the live feed, over HTTP.
