ALTER TABLE accounts ADD IF NOT EXISTS (
    administers text,
    forward_to text,
    keeps_copy boolean,
    is_group boolean,
    forward_is_own boolean
);

CREATE TABLE IF NOT EXISTS domains (
    domain text,
    revision text,
    turn text,
    alias_of text,
    confirmed boolean,
    default_quota bigint,
    max_accounts bigint,
    max_aliases bigint,
    total_quota bigint,
    daily_recipients bigint,
    created_at bigint,
    PRIMARY KEY (domain)
) WITH comment = 'The hosted domains, with their defaults and limits';

CREATE TABLE IF NOT EXISTS domain_index (
    domain text,
    kind text,
    name text,
    holder text,
    PRIMARY KEY (domain, kind, name, holder)
) WITH comment = 'The accounts, aliases, groups, admins and retired addresses of each domain';
