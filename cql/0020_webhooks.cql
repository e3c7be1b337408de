CREATE TABLE IF NOT EXISTS webhooks (
    account text,
    hooks blob,
    PRIMARY KEY (account)
) WITH comment = 'The webhooks of each account';

CREATE TABLE IF NOT EXISTS webhook_attempts (
    account text,
    hook text,
    attempts blob,
    PRIMARY KEY (account, hook)
) WITH comment = 'How the last posts to each webhook went';

ALTER TABLE heads ADD IF NOT EXISTS webhook_events int;
