CREATE TABLE IF NOT EXISTS filters (
    account text,
    filters blob,
    PRIMARY KEY (account)
) WITH comment = 'The Sieve scripts, rules, blocked senders and vacation reply of each account';

ALTER TABLE heads ADD IF NOT EXISTS filters_revision bigint;
