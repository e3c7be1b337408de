CREATE TABLE IF NOT EXISTS identity_providers (
    domain text,
    provider blob,
    PRIMARY KEY (domain)
) WITH comment = 'The OpenID Connect provider of each domain that has one';
