CREATE TABLE IF NOT EXISTS announcements (
    minute text,
    made_at bigint,
    nonce bigint,
    lines text,
    PRIMARY KEY (minute, made_at, nonce)
) WITH comment = 'What each process has lately told the others, by topic and minute; rows expire'
    AND gc_grace_seconds = 600;

CREATE TABLE IF NOT EXISTS familiar_clients (
    account text,
    network text,
    signed_in_at bigint,
    PRIMARY KEY (account, network)
) WITH comment = 'Hashes of the networks from which a mail app has signed in; rows expire';
