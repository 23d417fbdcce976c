CREATE TABLE writers (
    id  TEXT PRIMARY KEY,
    rev BIGINT NOT NULL
);
CREATE INDEX writers_by_rev ON writers (rev);

CREATE TABLE peers (
    name      TEXT PRIMARY KEY,
    way       TEXT,
    site      TEXT,
    position  TEXT,
    servers   TEXT NOT NULL,
    set_aside TEXT NOT NULL,
    rev       BIGINT NOT NULL
);
