CREATE TABLE incidents (
    id          TEXT PRIMARY KEY,
    subject     TEXT NOT NULL,
    severity    TEXT NOT NULL,
    summary     TEXT NOT NULL,
    began_at    BIGINT NOT NULL,
    opened_at   BIGINT NOT NULL,
    resolved_at BIGINT,
    alert_count BIGINT NOT NULL,
    size        BIGINT NOT NULL,
    agent_query TEXT,
    peak        TEXT NOT NULL,
    told        TEXT NOT NULL,
    rev         BIGINT NOT NULL
);
CREATE INDEX incidents_by_rev ON incidents (rev);
CREATE INDEX incidents_by_end ON incidents (resolved_at);

-- A server of schema 7 raises alerts without an incident. A newer master then gives them one.
ALTER TABLE alerts ADD COLUMN incident TEXT;
ALTER TABLE alerts ADD COLUMN output TEXT;
ALTER TABLE alerts ADD COLUMN comments TEXT NOT NULL DEFAULT '[]';
ALTER TABLE alerts ADD COLUMN routing TEXT NOT NULL DEFAULT '{}';
CREATE INDEX alerts_by_incident ON alerts (incident);
CREATE INDEX alerts_by_start ON alerts (opened_at);
