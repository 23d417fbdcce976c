-- One row for each revision: what it did to the topology, or null if it did nothing. The revisions of a server of
-- schema 7 share one row, and were made at some time from `untimed_from` to `at`. `at` never goes back, and
-- `total_size` adds up the cost of replaying every row so far.
CREATE TABLE diffs (
    revision     BIGINT PRIMARY KEY,
    at           BIGINT NOT NULL,
    total_size   BIGINT NOT NULL,
    untimed_from BIGINT,
    down_since   BIGINT,
    diff         TEXT
);
CREATE INDEX diffs_by_time ON diffs (at, revision) WHERE diff IS NOT NULL;
CREATE INDEX diffs_with_verdicts ON diffs (revision, down_since) WHERE down_since IS NOT NULL;

CREATE TABLE snapshots (
    revision   BIGINT PRIMARY KEY,
    at         BIGINT NOT NULL,
    total_size BIGINT NOT NULL,
    diff       TEXT NOT NULL
);
CREATE INDEX snapshots_by_time ON snapshots (at, revision);

-- The timeline has a notification at its last attempt.
CREATE INDEX notifications_by_attempt ON notifications ((COALESCE(attempted_at, queued_at)));
