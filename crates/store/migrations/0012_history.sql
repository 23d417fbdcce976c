-- Null for what servers do, and in what a server of schema 7 records.
ALTER TABLE events ADD COLUMN origin TEXT;
ALTER TABLE events ADD COLUMN actor_kind TEXT;

ALTER TABLE moves ADD COLUMN unknown_ms BIGINT NOT NULL DEFAULT 0;
-- When each long time without a server began.
CREATE INDEX moves_by_loss ON moves ((at - gap_ms)) WHERE gap_ms >= 5000;

ALTER TABLE mode_changes ADD COLUMN planned BIGINT NOT NULL DEFAULT 0;
UPDATE mode_changes SET planned = 1 WHERE mode = 'maintenance';

-- Times in which no server wrote a heartbeat.
CREATE TABLE blackouts (
    began_at BIGINT PRIMARY KEY,
    ended_at BIGINT NOT NULL
);

CREATE TABLE window_runs (
    name     TEXT NOT NULL,
    began_at BIGINT NOT NULL,
    ended_at BIGINT NOT NULL,
    query    TEXT,
    server   TEXT,
    PRIMARY KEY (name, began_at)
);

-- Results that an agent dropped. `total` is what its stream had dropped with these.
CREATE TABLE result_losses (
    agent  TEXT NOT NULL,
    stream BIGINT NOT NULL,
    total  BIGINT NOT NULL,
    at     BIGINT NOT NULL,
    lost   BIGINT NOT NULL,
    PRIMARY KEY (agent, stream, total)
);

-- An open alert had the severity `was` until `at`.
CREATE TABLE severity_changes (
    alert TEXT NOT NULL,
    rev   BIGINT NOT NULL,
    at    BIGINT NOT NULL,
    was   TEXT NOT NULL,
    PRIMARY KEY (alert, rev)
);
CREATE INDEX severity_changes_by_time ON severity_changes (at);

-- Removed agents as they last were, each with the outage that its removal ended.
CREATE TABLE former_agents (
    removed_at BIGINT NOT NULL,
    name       TEXT NOT NULL,
    agent      TEXT NOT NULL,
    outage     TEXT,
    PRIMARY KEY (removed_at, name)
);

-- One row. The history may lack what lies before `complete_since`, and the events what lies before `events_since`.
-- Events have told of the long outages that ended up to the revision `outages_told`.
CREATE TABLE history_marks (
    complete_since BIGINT NOT NULL,
    events_since   BIGINT NOT NULL,
    outages_told   BIGINT NOT NULL
);
INSERT INTO history_marks
SELECT (SELECT COALESCE(MIN(at), 0) FROM events),
       (SELECT CASE WHEN MIN(id) > 1 THEN MIN(at) ELSE 0 END FROM events),
       (SELECT COALESCE(MAX(revision), 0) FROM cloud);
