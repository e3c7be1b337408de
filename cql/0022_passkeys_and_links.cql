CREATE TABLE IF NOT EXISTS passkey_challenges (
    challenge text,
    purpose text,
    account text,
    bond blob,
    expires_at bigint,
    spent_by text,
    PRIMARY KEY (challenge)
) WITH comment = 'What passkeys have lately been asked to sign; rows expire';

CREATE TABLE IF NOT EXISTS password_links (
    account text,
    secret_hash blob,
    password_mark text,
    expires_at bigint,
    made_by text,
    PRIMARY KEY (account)
) WITH comment = 'The invitation or reset link of each account, hashed; rows expire';
