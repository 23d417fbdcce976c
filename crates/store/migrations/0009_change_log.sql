-- A server of schema 7 commits without a row here, which readers see as a gap.
CREATE TABLE commits (
    revision   BIGINT PRIMARY KEY,
    at         BIGINT NOT NULL,
    actor      TEXT NOT NULL,
    facts      TEXT NOT NULL,
    fact_count BIGINT NOT NULL,
    changes    TEXT
);
CREATE INDEX commits_by_time ON commits (at);
CREATE INDEX commits_to_follow ON commits (at) WHERE changes IS NOT NULL;

-- It has one row at most.
CREATE TABLE planning (
    id     BIGINT PRIMARY KEY,
    holder BIGINT,
    until  BIGINT NOT NULL,
    rev    BIGINT NOT NULL
);

CREATE TABLE worker_reports (
    server      TEXT PRIMARY KEY,
    incarnation BIGINT NOT NULL,
    workers     TEXT NOT NULL
);

ALTER TABLE heartbeats ADD COLUMN worker_trouble TEXT;

-- Most results are ok and stay so, and then their rows are updated without touching this index.
CREATE INDEX latest_results_in_trouble ON latest_results (check_name) WHERE status <> 'ok' OR flapping = 1;
