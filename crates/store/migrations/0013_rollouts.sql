ALTER TABLE servers ADD COLUMN second_endpoint TEXT;

CREATE TABLE rollouts (
    id       BIGINT PRIMARY KEY,
    rollout  TEXT NOT NULL,
    memory   TEXT NOT NULL,
    ended_at BIGINT,
    rev      BIGINT NOT NULL
);
CREATE INDEX rollouts_by_rev ON rollouts (rev);
