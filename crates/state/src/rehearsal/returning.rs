//! What a change does to servers that are out of service, which shows only when they return.

use roost_engine::forecast::{self, Admission, Situation};
use roost_model::{Load, ServerName};

/// Each server that is out of service both `before` and `after`, and whose load on its return the change
/// alters: that load without the change, and with it. `is_down` servers fail every dial only for now.
pub fn loads_on_return<'a>(
    before: &Situation<'a>,
    after: &Situation<'a>,
    is_down: impl Fn(&ServerName) -> bool,
) -> Vec<(Load, Load)> {
    let is_out = |situation: &Situation, name: &ServerName| {
        situation.servers.get(name).is_some_and(|server| server.admission != Admission::Open)
    };
    let is_absent = |name: &ServerName| is_out(before, name) && is_out(after, name);
    if !before.servers.keys().any(|name| is_absent(name)) {
        return Vec::new();
    }
    let mut now = before.clone();
    for agent in &mut now.agents {
        agent.unreachable.retain(|server| !is_down(server));
    }
    let [without, with] = [before, after].map(|situation| {
        let mut back = situation.clone();
        for (_, server) in back.servers.iter_mut().filter(|(name, _)| is_absent(name)) {
            server.admission = Admission::Open;
        }
        forecast::compare(&now, &back).loads.into_iter().filter(|load| is_absent(&load.server))
    });
    without.zip(with).filter(|(without, with)| without != with).collect()
}
