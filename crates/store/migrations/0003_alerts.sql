ALTER TABLE servers ADD COLUMN window_began BIGINT;
ALTER TABLE monitors ADD COLUMN confirmed BIGINT NOT NULL DEFAULT 0;
ALTER TABLE latest_results ADD COLUMN failures BIGINT NOT NULL DEFAULT 0;

CREATE TABLE alerts (
    id           TEXT PRIMARY KEY,
    subject      TEXT NOT NULL,
    severity     TEXT NOT NULL,
    summary      TEXT NOT NULL,
    opened_at    BIGINT NOT NULL,
    resolved_at  BIGINT,
    acknowledged TEXT,
    notified     TEXT NOT NULL,
    rev          BIGINT NOT NULL
);
CREATE INDEX alerts_by_rev ON alerts (rev);
CREATE INDEX alerts_by_end ON alerts (resolved_at);

-- The outbox, and once a row is no longer pending, the delivery log.
CREATE TABLE notifications (
    rev          BIGINT NOT NULL,
    place        BIGINT NOT NULL,
    lane         TEXT NOT NULL,
    rule         TEXT NOT NULL,
    notice       TEXT NOT NULL,
    delivery     TEXT NOT NULL,
    queued_at    BIGINT NOT NULL,
    attempts     BIGINT NOT NULL,
    attempted_at BIGINT,
    attempted_by TEXT,
    answer       TEXT,
    PRIMARY KEY (rev, place)
);
CREATE INDEX notifications_pending ON notifications (lane, rev, place) WHERE delivery = 'pending';
CREATE INDEX notifications_by_time ON notifications (queued_at);
