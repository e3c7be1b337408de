ALTER TABLE accounts ADD IF NOT EXISTS trusted_in text;
