-- One row. `key_id` names the secret key that encrypts this database's secrets, and is null while none does.
-- Old copies of what was last encrypted are still to be erased, from `erase_after` on, unless that is null.
CREATE TABLE secret_key (
    id          BIGINT PRIMARY KEY,
    key_id      TEXT,
    erase_after BIGINT
);
INSERT INTO secret_key (id) VALUES (1);

-- The ids of the secret keys that each server was given. One with no row for its incarnation has none.
CREATE TABLE server_keys (
    server      TEXT PRIMARY KEY,
    incarnation BIGINT NOT NULL,
    key_ids     TEXT NOT NULL
);
