ALTER TABLE heartbeats ADD COLUMN server_load TEXT;
