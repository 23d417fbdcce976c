-- Whether an event is part of the audit trail. Null in what a server of schema 7 records.
ALTER TABLE events ADD COLUMN audited BIGINT;

-- `id` is that of a user, a token or a session.
CREATE TABLE last_uses (
    id       TEXT PRIMARY KEY,
    first_at BIGINT NOT NULL,
    at       BIGINT NOT NULL,
    address  TEXT NOT NULL,
    client   TEXT
);

-- The passwords that were tried in the minute from `began_at`. `id` is a digest of an address and an account.
CREATE TABLE password_tries (
    id       TEXT PRIMARY KEY,
    began_at BIGINT NOT NULL,
    tries    BIGINT NOT NULL
);
