CREATE TABLE IF NOT EXISTS account_receipts (
    account text,
    key_hash blob,
    request blob,
    password_hash text,
    target text,
    result blob,
    PRIMARY KEY (account, key_hash)
) WITH comment = 'The change to an account that was made under each idempotency key; rows expire';
