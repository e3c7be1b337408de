CREATE TABLE IF NOT EXISTS account_index (
    list text,
    address text,
    account text,
    PRIMARY KEY (list, address, account)
) WITH comment = 'The accounts in order of address; derived from accounts';

CREATE TABLE IF NOT EXISTS account_tallies (
    digit text,
    revision text,
    settled bigint,
    pending blob,
    counted_at bigint,
    PRIMARY KEY (digit)
) WITH comment = 'How many accounts have an id that starts with each digit; derived from accounts';
