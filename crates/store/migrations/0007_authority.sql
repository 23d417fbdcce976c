CREATE TABLE authority (
    id          BIGINT PRIMARY KEY,
    certificate TEXT NOT NULL,
    private_key TEXT NOT NULL
);
