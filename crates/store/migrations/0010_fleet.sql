-- `agents.labels` stays the host's own, which is all that a server of schema 7 reads and writes.
ALTER TABLE agents ADD COLUMN token_labels TEXT NOT NULL DEFAULT '{}';
ALTER TABLE agents ADD COLUMN operator_labels TEXT NOT NULL DEFAULT '{}';
ALTER TABLE agents ADD COLUMN membership TEXT NOT NULL DEFAULT '"enrolled"';
ALTER TABLE agents ADD COLUMN ephemeral_ms BIGINT;

ALTER TABLE affinity_groups ADD COLUMN query TEXT;
ALTER TABLE affinity_groups ADD COLUMN priority BIGINT NOT NULL DEFAULT 0;

ALTER TABLE revoked_agents ADD COLUMN expiry TEXT;

CREATE TABLE label_searches (
    id      BIGINT PRIMARY KEY,
    entries TEXT NOT NULL,
    rev     BIGINT NOT NULL
);
