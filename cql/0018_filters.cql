CREATE TABLE IF NOT EXISTS filters (
    account text,
    filters blob,
    PRIMARY KEY (account)
) WITH comment = 'The Sieve scripts, rules, blocked senders and vacation reply of each account';

ALTER TABLE heads ADD IF NOT EXISTS filters_revision bigint;

CREATE TABLE IF NOT EXISTS sightings (
    account text,
    digest text,
    expires_at bigint,
    PRIMARY KEY (account, digest)
) WITH comment = 'Digests of what the duplicate tests of Sieve scripts have seen; rows expire';
