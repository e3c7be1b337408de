ALTER TABLE heads ADD IF NOT EXISTS (
    format int,
    first_uid_validity bigint,
    last_uid_validity bigint,
    finished bigint
);

ALTER TABLE collections ADD IF NOT EXISTS (
    flagged_deleted int,
    flagged_deleted_unread int,
    crlf_size bigint,
    keyword text,
    subscribed boolean,
    uid_validity bigint,
    uid_next bigint,
    highest_modseq bigint
);

CREATE TABLE IF NOT EXISTS uid_index (
    account text,
    folder int,
    chunk int,
    "entries" blob,
    PRIMARY KEY (account, folder, chunk)
) WITH comment = 'The messages of each folder by UID, with their flags and modseqs, in chunks'
    AND compression = {'class': 'LZ4Compressor', 'chunk_length_in_kb': 16}
    AND compaction = {'class': 'UnifiedCompactionStrategy', 'scaling_parameters': 'L10'}
    AND read_repair = 'BLOCKING';

CREATE TABLE IF NOT EXISTS shared_bodies (
    account text,
    pack text,
    part int,
    holders int,
    PRIMARY KEY (account, pack, part)
) WITH comment = 'How many messages name each body that more than one does'
    AND compression = {'class': 'LZ4Compressor', 'chunk_length_in_kb': 4}
    AND compaction = {'class': 'UnifiedCompactionStrategy', 'scaling_parameters': 'L10'}
    AND read_repair = 'BLOCKING';

CREATE TABLE IF NOT EXISTS subscriptions (
    account text,
    path blob,
    present boolean,
    PRIMARY KEY (account, path)
) WITH comment = 'Subscriptions to paths at which there is no folder';

CREATE TABLE IF NOT EXISTS recent_uids (
    account text,
    folder int,
    uid bigint,
    PRIMARY KEY (account, folder)
) WITH comment = 'The first UID of each folder that no IMAP session has been told of';

CREATE TABLE IF NOT EXISTS outlines (
    account text,
    pack text,
    part int,
    version int,
    outline blob,
    PRIMARY KEY (account, pack, part)
) WITH comment = 'The envelope, list fields and part tree of each body, made again when missing'
    AND compression = {'class': 'LZ4Compressor', 'chunk_length_in_kb': 4};
