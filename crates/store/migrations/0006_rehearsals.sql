ALTER TABLE servers ADD COLUMN capacity BIGINT;

-- One row: the rebalance that is under way, or with no agents, none.
CREATE TABLE rebalances (
  id         BIGINT PRIMARY KEY,
  started_by TEXT NOT NULL,
  since      BIGINT NOT NULL,
  pace       TEXT NOT NULL,
  agents     TEXT NOT NULL,
  rev        BIGINT NOT NULL
);

CREATE TABLE drills (
  id          BIGINT PRIMARY KEY,
  receipt     TEXT NOT NULL,
  agents      TEXT NOT NULL,
  maintenance TEXT NOT NULL,
  baseline    TEXT NOT NULL,
  began_rev   BIGINT NOT NULL,
  ended_at    BIGINT,
  rev         BIGINT NOT NULL
);
CREATE INDEX drills_by_rev ON drills (rev);
