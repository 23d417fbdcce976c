//! Partition events, moves, and bands of state.

use roost_model::search::{EventField, On, Search, Term};
use roost_model::{
    Band, Bands, Change, Event, EventKind, EventQuery, Marker, Move, MoveQuery, Page, Paging,
    Period, Problem, ServerName, Window,
};

use crate::Cloud;

/// The events that stand on a band as operators' actions.
const MARKED: [EventKind; 7] = [
    EventKind::MaintenanceStarted,
    EventKind::MaintenanceEnded,
    EventKind::DrainStarted,
    EventKind::DrainCancelled,
    EventKind::ServerEdited,
    EventKind::ServerStopped,
    EventKind::ServerStarted,
];

impl Cloud {
    pub async fn events(&self, query: &EventQuery, paging: Paging) -> Result<Page<Event>, Problem> {
        let search = Search::checked(query.q.as_deref().unwrap_or_default())?;
        Ok(self.ledger.store().events(&search, (query.since, query.until), paging).await?)
    }

    pub async fn event(&self, id: i64) -> Result<Event, Problem> {
        let missing =
            || Problem::not_found(format!("There is no event {id}; it may have been purged."));
        self.ledger.store().event(id).await?.ok_or_else(missing)
    }

    pub async fn changes(&self, event: i64, paging: Paging) -> Result<Page<Change>, Problem> {
        self.event(event).await?;
        Ok(self.ledger.store().changes(event, paging).await?)
    }

    pub async fn moves(&self, query: &MoveQuery, paging: Paging) -> Result<Page<Move>, Problem> {
        // Earlier moves under its name are those of an agent that was removed.
        let enrolled_at = |name| Some(self.view().agents.get(name)?.enrolled_at);
        let since = query.agent.as_ref().and_then(enrolled_at).unwrap_or_default();
        Ok(self.ledger.store().moves(query, since, paging).await?)
    }

    pub async fn bands(&self, window: Window) -> Result<Bands, Problem> {
        let (store, to) = (self.ledger.store(), self.ledger.now());
        let from = to - window.length();
        let changes = store.mode_changes(from).await?;
        let values = MARKED.map(|kind| kind.to_string()).into();
        let marked = Search {
            terms: vec![Term { negated: false, on: On::Field(EventField::Kind), values }],
        };
        let events = store.events(&marked, (Some(from), None), Paging::LONGEST).await?.items;

        let band = |server: &ServerName| {
            let own: Vec<_> = changes.iter().filter(|change| change.server == *server).collect();
            let ends = own.iter().skip(1).map(|next| next.at).chain([to]);
            let periods = own.iter().zip(ends).map(|(change, to)| Period {
                mode: change.mode,
                from: change.at.max(from),
                to,
            });
            let about = |event: &&Event| {
                event.changes.first().is_some_and(|change| change.subject == server.as_str())
            };
            Band {
                server: server.clone(),
                periods: periods.filter(|period| period.from <= period.to).collect(),
                markers: events.iter().rev().filter(about).map(marker).collect(),
            }
        };
        Ok(Bands { from, to, servers: self.view().servers.keys().map(band).collect() })
    }
}

fn marker(event: &Event) -> Marker {
    Marker {
        event: event.id,
        at: event.at,
        kind: event.kind,
        actor: event.actor.clone(),
        summary: event.summary.clone(),
    }
}
