-- A command from another site can come in several batches. Each is a row, and `command` joins them.
ALTER TABLE commands ADD COLUMN command TEXT NOT NULL DEFAULT '';
ALTER TABLE commands ADD COLUMN number BIGINT NOT NULL DEFAULT 0;
ALTER TABLE commands ADD COLUMN is_first BIGINT NOT NULL DEFAULT 1;
ALTER TABLE commands ADD COLUMN audience TEXT NOT NULL DEFAULT '';
ALTER TABLE commands ADD COLUMN asked BIGINT NOT NULL DEFAULT 0;
ALTER TABLE commands ADD COLUMN awaited BIGINT NOT NULL DEFAULT 0;
ALTER TABLE commands ADD COLUMN broker TEXT;
UPDATE commands SET command = id;
CREATE UNIQUE INDEX commands_by_command ON commands (command, number);
CREATE INDEX commands_by_time ON commands (at);

ALTER TABLE replies ADD COLUMN server TEXT NOT NULL DEFAULT 'unknown';
ALTER TABLE replies ADD COLUMN facts TEXT;

CREATE TABLE callers (
    name       TEXT PRIMARY KEY,
    public_key TEXT NOT NULL UNIQUE,
    role       TEXT NOT NULL,
    trusted_by TEXT NOT NULL,
    trusted_at BIGINT NOT NULL
);

CREATE TABLE nonces (
    nonce      TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
CREATE INDEX nonces_by_time ON nonces (expires_at);
