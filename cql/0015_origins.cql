CREATE TABLE IF NOT EXISTS origins (
    account text,
    kind text,
    source blob,
    item blob,
    data blob,
    PRIMARY KEY (account, kind, source, item)
) WITH comment = 'What each source of imports has brought, and as what it knew it';

CREATE TABLE IF NOT EXISTS uidls (
    account text,
    chunk int,
    data blob,
    PRIMARY KEY (account, chunk)
) WITH comment = 'What POP called imported messages on their last server, in chunks';
