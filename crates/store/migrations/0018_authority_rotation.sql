-- The public halves of the cloud's certificate authorities: one row, from the first rotation on. The keys stay in
-- the table `authority`, which has a second row while a rotation is under way.
CREATE TABLE authority_rotation (
    id        BIGINT PRIMARY KEY,
    in_use    TEXT NOT NULL,
    successor TEXT,
    retired   TEXT NOT NULL,
    rev       BIGINT NOT NULL
);
