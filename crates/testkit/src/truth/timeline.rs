//! Holds the timeline's entries against the deeds, and prints the two side by side.

use std::time::Duration;

use roost_client::Client;
use roost_model::{EventKind, Mode, Spans, Time, TimelineEntry};

use super::{BLACKOUT, Deed, History, RECOVERY, SLACK, Truth, VERDICT, widened, words};

/// The entries that say what befell a server.
const OF_A_SERVER: [EventKind; 4] = [
    EventKind::ServerDown,
    EventKind::ServerStarted,
    EventKind::MaintenanceStarted,
    EventKind::MaintenanceEnded,
];

/// The timeline's events, oldest first.
pub(super) async fn entries(api: &Client) -> Vec<TimelineEntry> {
    let mut all: Vec<TimelineEntry> = api.all("timeline?q=type:event").await.unwrap();
    all.reverse();
    all
}

/// An operator has only the sentence to go by, so that must name the server.
fn tells(entry: &TimelineEntry, kind: EventKind, server: Option<&str>) -> bool {
    entry.kind == kind.as_str()
        && server.is_none_or(|name| entry.summary.split(' ').next() == Some(name))
}

impl Truth {
    /// A Markdown table of the deeds and of the timeline's events since the first of them, in the order of time.
    pub async fn beside_timeline(&self, api: &Client) -> String {
        let mut rows = Vec::<(Time, String)>::new();
        for (deed, span) in &self.0 {
            let what = match deed {
                Deed::Killed(name) | Deed::AgentKilled(name) => format!("{name} is killed"),
                Deed::Silenced(name) => format!("{name} is frozen or cut off from the database"),
                Deed::Maintenance(name) => format!("{name} is put into maintenance"),
                Deed::DatabaseOut => "the database takes no writes".to_owned(),
                Deed::AgentsCutOff(agents, _) => format!("{} agents are cut off", agents.len()),
                Deed::Other(what) => what.clone(),
            };
            rows.push((span.start, format!("{what} |")));
            if !span.is_empty() {
                rows.push((span.end, format!("end of: {what} |")));
            }
        }
        let first = rows.iter().map(|(at, _)| *at).min().unwrap_or_default() - SLACK;
        let told = entries(api).await.into_iter().filter(|it| it.at >= first);
        rows.extend(told.map(|it| (it.at, format!("| {}", it.summary))));
        rows.sort_by_key(|(at, _)| *at);
        let mut lines = vec!["| When | What was done | What the timeline says |".to_owned()];
        lines.push("|---|---|---|".to_owned());
        lines.extend(rows.iter().map(|(at, cells)| format!("| {at} | {cells} |")));
        lines.join("\n")
    }

    pub(super) fn of_entries(&self, history: &History) -> Vec<String> {
        [self.untold(history), self.invented(history)].concat()
    }

    /// When an entry of a kind can be about a server. A fault of the database can hold any of them up.
    fn room_for(&self, kind: EventKind, server: Option<&str>) -> Spans {
        let is_planned =
            matches!(kind, EventKind::MaintenanceStarted | EventKind::MaintenanceEnded);
        widened(&self.when(Duration::ZERO, |deed| match deed {
            Deed::Killed(name) | Deed::Silenced(name) => {
                !is_planned && server.is_none_or(|it| it == name.as_str())
            }
            Deed::Maintenance(name) => is_planned && server == Some(name.as_str()),
            Deed::DatabaseOut => true,
            _ => false,
        }))
    }

    /// Each fault that Roost is certain to notice has an entry for its beginning, and one for its end.
    fn untold(&self, History { bands, entries, .. }: &History) -> Vec<String> {
        let mut found = Vec::new();
        for (deed, span) in &self.0 {
            let length = span.end.since(span.start);
            let (name, begins, ends) = match deed {
                Deed::Silenced(_) if length < VERDICT => continue,
                Deed::Killed(name) | Deed::Silenced(name) => {
                    (Some(name.as_str()), EventKind::ServerDown, Some(EventKind::ServerStarted))
                }
                Deed::Maintenance(name) => (
                    Some(name.as_str()),
                    EventKind::MaintenanceStarted,
                    Some(EventKind::MaintenanceEnded),
                ),
                Deed::DatabaseOut if length >= BLACKOUT => (None, EventKind::Blackout, None),
                _ => continue,
            };
            let mut earlier = entries.iter().rev().filter(|it| it.at < span.start);
            let last = earlier.find(|it| OF_A_SERVER.iter().any(|kind| tells(it, *kind, name)));
            let is_told_already = last.is_some_and(|it| tells(it, begins, name));
            let band = bands.servers.iter().find(|it| Some(it.server.as_str()) == name);
            let is_back =
                band.and_then(|it| it.periods.last()).is_some_and(|it| it.mode == Mode::Normal);
            let beginning = (!is_told_already).then_some((begins, span.start));
            let end = ends.filter(|_| is_back).map(|kind| (kind, span.end));
            for (kind, at) in beginning.into_iter().chain(end) {
                let room = self.room_for(kind, name).around(span.start);
                let due = at - SLACK..room.map_or(span.end + RECOVERY, |it| it.end);
                if !entries.iter().any(|it| tells(it, kind, name) && due.contains(&it.at)) {
                    found.push(format!("the timeline has no {kind} for {deed:?} {}", words(span)));
                }
            }
        }
        found
    }

    /// No entry tells of something that was not done to its server.
    fn invented(&self, History { bands, entries, .. }: &History) -> Vec<String> {
        let mut found = Vec::new();
        for band in &bands.servers {
            let name = Some(band.server.as_str());
            for kind in OF_A_SERVER {
                let room = self.room_for(kind, name);
                let stray = entries
                    .iter()
                    .filter(|it| tells(it, kind, name) && room.around(it.at).is_none());
                found.extend(
                    stray.map(|it| {
                        format!("the timeline wrongly says at {}: {}", it.at, it.summary)
                    }),
                );
            }
        }
        found
    }
}
