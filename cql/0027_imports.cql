CREATE TABLE IF NOT EXISTS imports (
    account text,
    latest blob,
    PRIMARY KEY (account)
) WITH comment = 'The latest import of files that the owner of an account has uploaded; rows expire';
