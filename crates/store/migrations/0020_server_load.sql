ALTER TABLE heartbeats ADD COLUMN server_load TEXT;
ALTER TABLE servers ADD COLUMN most_agents BIGINT;
