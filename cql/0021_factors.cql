CREATE TABLE IF NOT EXISTS factors (
    account text,
    name text,
    revision text,
    label text,
    data blob,
    created_at bigint,
    used_at bigint,
    PRIMARY KEY (account, name)
) WITH comment = 'The second factors and recovery codes of each account';

ALTER TABLE accounts ADD IF NOT EXISTS factors text;

ALTER TABLE tokens ADD IF NOT EXISTS (
    proof text,
    proved_at bigint
);

ALTER TABLE domains ADD IF NOT EXISTS requires_second_factor boolean;
