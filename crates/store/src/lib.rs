//! Every SQL statement and migration, for SQLite and PostgreSQL.
