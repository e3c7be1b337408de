CREATE TABLE IF NOT EXISTS alarms (
    bucket text,
    due bigint,
    account text,
    present boolean,
    PRIMARY KEY (bucket, due, account)
) WITH comment = 'Accounts that have a timer at some second, by day and shard; rows expire';
