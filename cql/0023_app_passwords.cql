CREATE TABLE IF NOT EXISTS app_passwords (
    account text,
    id text,
    secret_hash blob,
    name text,
    created_at bigint,
    password_mark text,
    used_at bigint,
    used_protocol text,
    used_client text,
    PRIMARY KEY (account, id)
) WITH comment = 'The app passwords of each account, hashed, and the last use of each';

CREATE TABLE IF NOT EXISTS sign_ins (
    account text,
    id text,
    protocol text,
    client text,
    method text,
    credential text,
    name text,
    signed_in_at bigint,
    ended_at bigint,
    PRIMARY KEY (account, id)
) WITH comment = 'From where, how and with what each account has lately signed in; rows expire';
