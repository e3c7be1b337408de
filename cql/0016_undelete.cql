CREATE TABLE IF NOT EXISTS destroyed_mail (
    account text,
    number int,
    body blob,
    kept blob,
    PRIMARY KEY (account, number)
) WITH comment = 'The record of each destroyed message that can still be brought back';

CREATE TABLE IF NOT EXISTS destroyed_index (
    account text,
    chunk int,
    "entries" blob,
    PRIMARY KEY (account, chunk)
) WITH comment = 'Destroyed mail in the order of its destruction, in chunks, and its totals';

CREATE TABLE IF NOT EXISTS deleted_folders (
    account text,
    number int,
    folder blob,
    PRIMARY KEY (account, number)
) WITH comment = 'The name and place of each deleted folder that can still be brought back';

CREATE TABLE IF NOT EXISTS task_effects (
    account text,
    task text,
    seq bigint,
    effects blob,
    PRIMARY KEY (account, task, seq)
) WITH comment = 'What each commit of a bulk change did, for as long as it can be undone';
