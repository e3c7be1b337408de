CREATE TABLE IF NOT EXISTS object_store (
    name text,
    url text,
    store_id text,
    PRIMARY KEY (name)
) WITH comment = 'The bucket that keeps large parts of messages, and the id of its marker there';

CREATE TABLE IF NOT EXISTS blob_generations (
    digest text,
    generation text,
    PRIMARY KEY (digest)
) WITH comment = 'The generation of each blob that new messages may share';

CREATE TABLE IF NOT EXISTS blob_holders (
    blob_name text,
    pack text,
    part int,
    account_id text,
    PRIMARY KEY (blob_name, pack, part)
) WITH comment = 'The bodies that need each blob';

CREATE TABLE IF NOT EXISTS blob_holds (
    account text,
    pack text,
    part int,
    blob_name text,
    noted_at bigint,
    PRIMARY KEY (account, pack, part, blob_name)
) WITH comment = 'The blobs that each body needs';

CREATE TABLE IF NOT EXISTS blob_reviews (
    account text,
    reason text,
    pack text,
    part int,
    chunks int,
    since bigint,
    PRIMARY KEY (account, reason, pack, part)
) WITH comment = 'The bodies with blobs that the sweep has yet to look at';
