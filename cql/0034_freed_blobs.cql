CREATE TABLE IF NOT EXISTS blob_terms (
    name text,
    setting int,
    PRIMARY KEY (name)
) WITH comment = 'How long freed blobs are kept, and whether the object store takes new ones';

CREATE TABLE IF NOT EXISTS freed_blobs (
    day_and_share text,
    blob_name text,
    PRIMARY KEY (day_and_share, blob_name)
) WITH comment = 'The blobs that no body needs, by the day on which they were freed';
