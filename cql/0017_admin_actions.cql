CREATE TABLE IF NOT EXISTS admin_actions (
    period text,
    id text,
    actor text,
    client text,
    action text,
    target text,
    domain text,
    detail text,
    PRIMARY KEY (period, id)
) WITH comment = 'What admins did, by period, for the whole store and for each domain; rows expire';
