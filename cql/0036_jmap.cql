ALTER TABLE collections ADD IF NOT EXISTS sort_order int;

CREATE TABLE IF NOT EXISTS submissions (
    account text,
    submissions blob,
    PRIMARY KEY (account)
) WITH comment = 'The latest requests of each account to send a stored message, as JMAP makes them';
