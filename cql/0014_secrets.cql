CREATE TABLE IF NOT EXISTS secrets (
    name text,
    secret blob,
    PRIMARY KEY (name)
) WITH comment = 'The keys that all workers share, each made by the first that needs it';
