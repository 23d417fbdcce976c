-- Results are stored many to a row, in the format of `chunks/format.rs`. `bucket` is a hash of the agent's name,
-- and the two times are when the row's first and last result were stored. The table `results` keeps what servers
-- of schema 7 write, until the retention has purged it.

-- What the last commits wrote.
CREATE TABLE fresh_results (
    bucket       BIGINT NOT NULL,
    newest_at    BIGINT NOT NULL,
    id           BIGINT NOT NULL,
    oldest_at    BIGINT NOT NULL,
    result_count BIGINT NOT NULL,
    directory    BYTEA NOT NULL,
    body         BYTEA NOT NULL,
    PRIMARY KEY (bucket, newest_at, id)
);

-- What those were merged into. A row is never updated.
CREATE TABLE packed_results (
    bucket       BIGINT NOT NULL,
    newest_at    BIGINT NOT NULL,
    id           BIGINT NOT NULL,
    oldest_at    BIGINT NOT NULL,
    result_count BIGINT NOT NULL,
    directory    BYTEA NOT NULL,
    body         BYTEA NOT NULL,
    PRIMARY KEY (bucket, newest_at, id)
);
CREATE INDEX packed_results_by_time ON packed_results (newest_at);
