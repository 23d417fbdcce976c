-- One dialect serves SQLite and PostgreSQL. Times are milliseconds since 1970 on the database's clock,
-- flags are 0 or 1, and nested values are JSON text. `rev` is the revision that last wrote a row.

CREATE TABLE cloud (
    id         TEXT PRIMARY KEY,
    revision   BIGINT NOT NULL,
    last_event BIGINT NOT NULL
);

CREATE TABLE affinity_groups (
    id      TEXT PRIMARY KEY,
    name    TEXT NOT NULL,
    deleted BIGINT NOT NULL,
    rev     BIGINT NOT NULL
);

CREATE TABLE servers (
    name             TEXT PRIMARY KEY,
    endpoint         TEXT NOT NULL,
    started_endpoint TEXT NOT NULL,
    group_id         TEXT,
    weight           BIGINT NOT NULL,
    duty             TEXT NOT NULL,
    life             TEXT NOT NULL,
    since            BIGINT NOT NULL,
    incarnation      BIGINT NOT NULL,
    stint            BIGINT NOT NULL,
    settling         BIGINT NOT NULL,
    lease_ms         BIGINT NOT NULL,
    connection_cap   BIGINT NOT NULL,
    version          TEXT NOT NULL,
    host             TEXT NOT NULL,
    crashes          TEXT NOT NULL,
    clock_steps      TEXT NOT NULL,
    removed          TEXT,
    rev              BIGINT NOT NULL
);

CREATE TABLE heartbeats (
    incarnation     BIGINT PRIMARY KEY,
    counter         BIGINT NOT NULL,
    at              BIGINT NOT NULL,
    latency_us      BIGINT NOT NULL,
    clock_offset_ms BIGINT NOT NULL,
    connections     BIGINT NOT NULL
);

CREATE TABLE terms (
    epoch    BIGINT PRIMARY KEY,
    server   TEXT NOT NULL,
    cause    TEXT NOT NULL,
    began_at BIGINT NOT NULL,
    failover BIGINT,
    ending   TEXT,
    rev      BIGINT NOT NULL
);
CREATE INDEX terms_by_rev ON terms (rev);

CREATE TABLE agents (
    name          TEXT PRIMARY KEY,
    secret_hash   TEXT NOT NULL,
    labels        TEXT NOT NULL,
    group_id      TEXT,
    failover_list TEXT NOT NULL,
    version       TEXT NOT NULL,
    enrolled_at   BIGINT NOT NULL,
    link          TEXT,
    past_boots    TEXT NOT NULL,
    clash         TEXT,
    rev           BIGINT NOT NULL
);
CREATE INDEX agents_by_rev ON agents (rev);

CREATE TABLE revoked_agents (
    secret_hash TEXT PRIMARY KEY,
    name        TEXT NOT NULL,
    removal     TEXT NOT NULL,
    rev         BIGINT NOT NULL
);
CREATE INDEX revoked_agents_by_rev ON revoked_agents (rev);

CREATE TABLE credentials (
    secret_hash TEXT PRIMARY KEY,
    grants      TEXT NOT NULL,
    expires_at  BIGINT,
    revoked     BIGINT NOT NULL,
    rev         BIGINT NOT NULL
);
CREATE INDEX credentials_by_rev ON credentials (rev);

CREATE TABLE authored (
    id      TEXT PRIMARY KEY,
    kind    TEXT NOT NULL,
    replica TEXT NOT NULL,
    writer  TEXT NOT NULL,
    rev     BIGINT NOT NULL
);
CREATE INDEX authored_by_rev ON authored (rev);

CREATE TABLE events (
    id           BIGINT PRIMARY KEY,
    at           BIGINT NOT NULL,
    kind         TEXT NOT NULL,
    actor        TEXT NOT NULL,
    summary      TEXT NOT NULL,
    reason       TEXT,
    moved        BIGINT NOT NULL,
    preview      TEXT NOT NULL,
    change_count BIGINT NOT NULL,
    failover     BIGINT,
    search_text  TEXT NOT NULL
);
CREATE INDEX events_by_time ON events (at);

CREATE TABLE changes (
    event        BIGINT NOT NULL,
    place        BIGINT NOT NULL,
    subject_kind TEXT NOT NULL,
    subject      TEXT NOT NULL,
    field        TEXT NOT NULL,
    was          TEXT,
    became       TEXT,
    PRIMARY KEY (event, place)
);

CREATE TABLE moves (
    rev         BIGINT NOT NULL,
    agent       TEXT NOT NULL,
    at          BIGINT NOT NULL,
    from_server TEXT,
    from_stint  BIGINT,
    to_server   TEXT NOT NULL,
    cause       TEXT NOT NULL,
    gap_ms      BIGINT NOT NULL,
    choice      BIGINT NOT NULL,
    PRIMARY KEY (rev, agent)
);
CREATE INDEX moves_by_agent ON moves (agent, rev);
CREATE INDEX moves_by_origin ON moves (from_server, from_stint);
CREATE INDEX moves_by_time ON moves (at);

CREATE TABLE mode_changes (
    server TEXT NOT NULL,
    rev    BIGINT NOT NULL,
    at     BIGINT NOT NULL,
    mode   TEXT NOT NULL,
    PRIMARY KEY (server, rev)
);

CREATE TABLE failovers (
    id          BIGINT PRIMARY KEY,
    at          BIGINT NOT NULL,
    server      TEXT NOT NULL,
    stint       BIGINT,
    moves_since BIGINT NOT NULL,
    cause       TEXT NOT NULL,
    actor       TEXT NOT NULL,
    reason      TEXT,
    evidence    TEXT NOT NULL,
    epoch       BIGINT
);
CREATE INDEX failovers_by_time ON failovers (at);
