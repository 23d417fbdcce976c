//! What a test has done to a cloud and when, to hold the cloud's own history against.

mod timeline;

use std::ops::Range;
use std::time::{Duration, SystemTime};

use roost_client::Client;
use roost_model::{AgentName, Mode, Move, Spans, Term, Time, TimelineBands, TimelineEntry, millis};

/// A failure is dated by the last sign of life before it, which is up to a heartbeat and a little older.
const SLACK: Duration = Duration::from_millis(2_500);
/// A server estimates the database's clock, so its present can be this far behind that of the deeds.
const CLOCK_ERROR: Duration = Duration::from_millis(50);
/// After a fault has ended, a server may wait out a lease, and then an agent its longest backoff.
const RECOVERY: Duration = Duration::from_secs(15);
/// A silent server is certain to be judged dead within this long, at the default lease.
const VERDICT: Duration = Duration::from_secs(9);
/// A database that takes no writes for this long is certain to leave a blackout.
const BLACKOUT: Duration = Duration::from_secs(5);

/// One fault, with the name of the server or agent that it struck.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Deed {
    Killed(String),
    /// It was frozen, or cut off from the database.
    Silenced(String),
    Maintenance(String),
    /// The database was down, or took no writes.
    DatabaseOut,
    /// For at least this long from its start, these agents heard from no server.
    AgentsCutOff(Vec<AgentName>, Duration),
    AgentKilled(String),
    /// It may cost agents their server, and need not. It holds the words for what was done.
    Other(String),
}

/// The deeds of one run. The database is on this machine, so its clock is the one that dates them.
#[derive(Debug, Default)]
pub struct Truth(Vec<(Deed, Range<Time>)>);

/// What the cloud says of the same time, through the routes that the console's timeline reads.
struct History {
    bands: TimelineBands,
    entries: Vec<TimelineEntry>,
    blackouts: Spans,
    /// When each agent had no server.
    dark: Vec<(AgentName, Spans)>,
}

impl Truth {
    pub fn now() -> Time {
        Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap()
    }

    /// Notes a fault that was in force `since` a time, and is about to be ended.
    pub fn note(&mut self, deed: Deed, since: Time) {
        self.0.push((deed, since..Self::now()));
    }

    /// Notes something that must have no effect, and so excuses nothing.
    pub fn note_harmless(&mut self, what: String) {
        let now = Self::now();
        self.0.push((Deed::Other(what), now..now));
    }

    /// Each way in which the history of a cloud that has recovered differs from the deeds.
    pub async fn disagreements(&self, api: &Client) -> Vec<String> {
        let bands: TimelineBands = api.get("timeline/bands").await.unwrap();
        let history = History {
            blackouts: bands.blackouts.iter().map(|it| it.began_at..it.ended_at).collect(),
            bands,
            entries: timeline::entries(api).await,
            dark: dark_spans(api).await,
        };
        [Self::of_servers, Self::of_terms, Self::of_blackouts, Self::of_agents, Self::of_entries]
            .into_iter()
            .flat_map(|judge| judge(self, &history))
            .collect()
    }

    /// When the deeds that are `wanted`, and that lasted `at_least` so long, were in force.
    fn when(&self, at_least: Duration, wanted: impl Fn(&Deed) -> bool) -> Spans {
        let found = self
            .0
            .iter()
            .filter(|(deed, span)| wanted(deed) && span.end.since(span.start) >= at_least);
        found.map(|(_, span)| span.clone()).collect()
    }

    fn killed(&self, server: &str) -> Spans {
        self.when(Duration::ZERO, |deed| matches!(deed, Deed::Killed(it) if it == server))
    }

    fn all_killed(&self, History { bands, .. }: &History) -> Spans {
        let each = bands.servers.iter().map(|band| self.killed(band.server.as_str()));
        each.reduce(|all, one| all.within(&one)).unwrap_or_default()
    }

    fn of_servers(&self, history @ History { bands, blackouts, .. }: &History) -> Vec<String> {
        let mut found = Vec::new();
        for band in &bands.servers {
            let name = band.server.to_string();
            let out = band.periods.iter().filter(|it| it.mode != Mode::Normal);
            let out = Spans::from_iter(out.map(|it| it.from..it.to));
            let (silenced, rested) =
                (Deed::Silenced(name.clone()), Deed::Maintenance(name.clone()));
            let certain = self.killed(&name).and(&self.when(Duration::ZERO, |it| *it == rested));
            let own = certain.and(&self.when(Duration::ZERO, |it| *it == silenced));
            // Its last heartbeat can be from before a fault of the database, and that can hold up its return.
            let possible = own.and(&self.when(Duration::ZERO, |it| *it == Deed::DatabaseOut));
            let certain = certain.and(&self.when(VERDICT, |it| *it == silenced));
            // A death in a blackout counts from its end, if another server ran through it.
            let certain = certain.without(&blackouts.without(&self.all_killed(history)));
            found.extend(compare(&format!("{name} was out"), &out, &certain, &possible));
            let unprovoked =
                out.iter().filter(|it| widened(&own).within(&it.clone().into()).is_empty());
            found.extend(unprovoked.map(|it| format!("nothing was done to {name} {}", words(&it))));
        }
        found
    }

    fn of_terms(&self, history: &History) -> Vec<String> {
        let mut found = Vec::new();
        let held = |term: &Term| term.began_at..term.ended_at.unwrap_or(Self::now());
        let faults = widened(&self.when(Duration::ZERO, |_| true));
        for term @ Term { name, epoch, began_at, .. } in &history.bands.terms {
            let killed = self.killed(name.as_str());
            if killed.around(*began_at).is_some()
                || !narrowed(&killed).within(&held(term).into()).is_empty()
            {
                found.push(format!(
                    "{name} did not run in its epoch {epoch}, {}",
                    words(&held(term))
                ));
            }
            if *epoch > 1 && faults.around(*began_at).is_none() {
                found.push(format!("nothing was done when epoch {epoch} began, at {began_at}"));
            }
        }
        let first = history.bands.terms.iter().map(|it| it.began_at).min().unwrap();
        let vacant = Spans::from(first..history.bands.to)
            .without(&history.bands.terms.iter().map(held).collect());
        let of_servers = self.when(Duration::ZERO, |it| {
            matches!(it, Deed::Killed(_) | Deed::Silenced(_) | Deed::DatabaseOut)
        });
        found.extend(compare(
            "there was no master",
            &vacant,
            &self.all_killed(history),
            &of_servers,
        ));
        found
    }

    fn of_blackouts(&self, history: &History) -> Vec<String> {
        let possible =
            self.when(Duration::ZERO, |it| *it == Deed::DatabaseOut).and(&self.all_killed(history));
        let certain = possible.iter().filter(|it| it.end.since(it.start) >= BLACKOUT).collect();
        compare("there was a blackout", &history.blackouts, &certain, &possible)
    }

    fn of_agents(&self, history: &History) -> Vec<String> {
        let mut found = Vec::new();
        let of_all = self.when(Duration::ZERO, |it| !matches!(it, Deed::AgentKilled(_)));
        for (agent, dark) in &history.dark {
            let killed =
                self.when(Duration::ZERO, |it| *it == Deed::AgentKilled(agent.to_string()));
            let certain = killed.and(&self.all_killed(history));
            found.extend(compare(
                &format!("{agent} was dark"),
                dark,
                &certain,
                &killed.and(&of_all),
            ));
            for (deed, span) in &self.0 {
                if let Deed::AgentsCutOff(agents, at_least) = deed
                    && agents.contains(agent)
                    && dark.within(&widened(&span.clone().into())).total_ms() < millis(*at_least)
                {
                    found.push(format!(
                        "{agent} was cut off {}, which is not on record",
                        words(span)
                    ));
                }
            }
        }
        found
    }
}

/// It asks agent by agent, since deep pages of one list of a million moves would take minutes.
async fn dark_spans(api: &Client) -> Vec<(AgentName, Spans)> {
    let mut dark = Vec::new();
    for agent in api.agents().await.unwrap() {
        let moves: Vec<Move> = api.all(&format!("moves?agent={}", agent.name)).await.unwrap();
        let gaps = moves.iter().filter(|it| it.from.is_some());
        let gaps = gaps.map(|it| it.at - Duration::from_millis(it.gap_ms)..it.at);
        dark.push((agent.name, gaps.collect()));
    }
    dark
}

/// What is `recorded` must cover all that is `certain`, and nothing but what is `possible`.
fn compare(what: &str, recorded: &Spans, certain: &Spans, possible: &Spans) -> Vec<String> {
    let (missing, invented) =
        (narrowed(certain).without(recorded), recorded.without(&widened(possible)));
    let missing = missing.iter().map(|it| format!("{what} {}, which is not on record", words(&it)));
    missing
        .chain(
            invented.iter().map(|it| format!("the record wrongly says that {what} {}", words(&it))),
        )
        .collect()
}

fn widened(spans: &Spans) -> Spans {
    spans.iter().map(|it| it.start - SLACK..it.end + RECOVERY).collect()
}

fn narrowed(spans: &Spans) -> Spans {
    spans.iter().map(|it| it.start + SLACK..it.end - CLOCK_ERROR).collect()
}

fn words(span: &Range<Time>) -> String {
    format!("from {} to {}", span.start, span.end)
}
