CREATE TABLE sign_in_codes (
    code_hash  TEXT PRIMARY KEY,
    contents   TEXT,
    expires_at BIGINT NOT NULL
);
