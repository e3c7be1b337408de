"""A Dovecot server, a client for it, and what is compared with it."""
