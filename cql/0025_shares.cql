CREATE TABLE IF NOT EXISTS shares (
    account text,
    delegate text,
    rights text,
    created_at bigint,
    PRIMARY KEY (account, delegate)
) WITH comment = 'The delegates of each account, with their rights';

CREATE TABLE IF NOT EXISTS share_index (
    account text,
    owner text,
    PRIMARY KEY (account, owner)
) WITH comment = 'The mailboxes that are shared with each account; derived from shares';
