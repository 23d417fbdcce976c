ALTER TABLE agents ADD COLUMN facts TEXT;
ALTER TABLE heartbeats ADD COLUMN recent_results BIGINT NOT NULL DEFAULT 0;

-- Results name their check rather than refer to it, so they outlast it.
CREATE TABLE results (
    agent      TEXT NOT NULL,
    check_name TEXT NOT NULL,
    stream     BIGINT NOT NULL,
    seq        BIGINT NOT NULL,
    at         BIGINT NOT NULL,
    status     TEXT NOT NULL,
    output     TEXT NOT NULL,
    metrics    TEXT NOT NULL,
    stored_at  BIGINT NOT NULL,
    PRIMARY KEY (agent, check_name, stream, seq)
);
CREATE INDEX results_by_time ON results (stored_at);

CREATE TABLE latest_results (
    agent      TEXT NOT NULL,
    check_name TEXT NOT NULL,
    stream     BIGINT NOT NULL,
    seq        BIGINT NOT NULL,
    at         BIGINT NOT NULL,
    status     TEXT NOT NULL,
    output     TEXT NOT NULL,
    metrics    TEXT NOT NULL,
    stored_at  BIGINT NOT NULL,
    since      BIGINT NOT NULL,
    PRIMARY KEY (agent, check_name)
);

CREATE TABLE streams (
    agent      TEXT NOT NULL,
    id         BIGINT NOT NULL,
    first_seq  BIGINT NOT NULL,
    last_seq   BIGINT NOT NULL,
    mark       BIGINT NOT NULL,
    dropped    BIGINT NOT NULL,
    dropped_at BIGINT,
    heard_at   BIGINT NOT NULL,
    PRIMARY KEY (agent, id)
);
CREATE INDEX streams_by_drop ON streams (dropped_at) WHERE dropped_at IS NOT NULL;

CREATE TABLE monitors (
    check_id  TEXT PRIMARY KEY,
    check_rev BIGINT NOT NULL,
    owner     TEXT,
    epoch     BIGINT NOT NULL,
    status    TEXT NOT NULL,
    output    TEXT NOT NULL,
    since     BIGINT NOT NULL,
    rev       BIGINT NOT NULL
);
CREATE INDEX monitors_by_rev ON monitors (rev);

CREATE TABLE monitor_changes (
    check_id       TEXT NOT NULL,
    rev            BIGINT NOT NULL,
    at             BIGINT NOT NULL,
    owner          TEXT,
    previous_owner TEXT,
    epoch          BIGINT NOT NULL,
    status         TEXT NOT NULL,
    output         TEXT NOT NULL,
    PRIMARY KEY (check_id, rev)
);
CREATE INDEX monitor_changes_by_time ON monitor_changes (at);

CREATE TABLE commands (
    id          TEXT PRIMARY KEY,
    instruction TEXT NOT NULL,
    targets     TEXT NOT NULL,
    sender      TEXT NOT NULL,
    at          BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL,
    rev         BIGINT NOT NULL
);
CREATE INDEX commands_by_rev ON commands (rev);

CREATE TABLE replies (
    command   TEXT NOT NULL,
    responder TEXT NOT NULL,
    at        BIGINT NOT NULL,
    status    TEXT NOT NULL,
    output    TEXT NOT NULL,
    metrics   TEXT NOT NULL,
    PRIMARY KEY (command, responder)
);

CREATE TABLE database_sizes (
    at    BIGINT PRIMARY KEY,
    bytes BIGINT NOT NULL
);
