-- `flag` is what a server's flag last set, so that a restart with the same flag undoes no edit.
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL,
    flag  TEXT,
    rev   BIGINT NOT NULL
);

-- A deleted secret has no value.
CREATE TABLE secrets (
    name       TEXT PRIMARY KEY,
    value      TEXT,
    previous   TEXT,
    changed_by TEXT NOT NULL,
    changed_at BIGINT NOT NULL,
    rev        BIGINT NOT NULL
);

CREATE TABLE revision_times (
    at       BIGINT PRIMARY KEY,
    revision BIGINT NOT NULL
);

-- Processes that dialled as agents and were refused. Each write trims the table to its bound.
CREATE TABLE refused_agents (
    id          TEXT PRIMARY KEY,
    name        TEXT NOT NULL,
    secret_hash TEXT NOT NULL,
    reason      TEXT NOT NULL,
    detail      TEXT NOT NULL,
    address     TEXT NOT NULL,
    server      TEXT NOT NULL,
    labels      TEXT NOT NULL,
    version     TEXT NOT NULL,
    first_at    BIGINT NOT NULL,
    last_at     BIGINT NOT NULL
);

ALTER TABLE heartbeats ADD COLUMN storage_trouble TEXT;

ALTER TABLE latest_results ADD COLUMN worst TEXT;
ALTER TABLE latest_results ADD COLUMN flapping BIGINT NOT NULL DEFAULT 0;
ALTER TABLE monitors ADD COLUMN worst TEXT;
ALTER TABLE monitors ADD COLUMN flapping BIGINT NOT NULL DEFAULT 0;

ALTER TABLE alerts ADD COLUMN flapping BIGINT NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN told TEXT NOT NULL DEFAULT '[]';
ALTER TABLE alerts ADD COLUMN agent_then TEXT;

CREATE TABLE receivers (
    id          TEXT PRIMARY KEY,
    lane        TEXT NOT NULL,
    destination TEXT NOT NULL
);

CREATE TABLE receiver_failures (
    receiver TEXT PRIMARY KEY,
    since    BIGINT NOT NULL,
    cause    TEXT NOT NULL,
    retry_at BIGINT
);

ALTER TABLE notifications ADD COLUMN alert TEXT;
ALTER TABLE notifications ADD COLUMN receiver TEXT;
ALTER TABLE notifications ADD COLUMN recipient TEXT;
ALTER TABLE notifications ADD COLUMN held BIGINT NOT NULL DEFAULT 0;
ALTER TABLE notifications ADD COLUMN cancelled BIGINT NOT NULL DEFAULT 0;
CREATE INDEX notifications_by_alert ON notifications (alert);

-- These events named saved searches, views and layouts, and did not record which were private.
UPDATE events SET summary = 'Renamed a saved search, view or layout.',
                  search_text = LOWER(actor) || ' renamed a saved search, view or layout.'
WHERE kind = 'renamed'
  AND (summary LIKE 'Renamed the search %' OR summary LIKE 'Renamed the view %' OR summary LIKE 'Renamed the layout %');
UPDATE events SET summary = 'Took or settled changes from another site.',
                  search_text = LOWER(actor) || ' took or settled changes from another site.'
WHERE kind IN ('replicated', 'sites_changed')
  AND (summary LIKE '% the search %' OR summary LIKE '% the view %' OR summary LIKE '% the layout %');
