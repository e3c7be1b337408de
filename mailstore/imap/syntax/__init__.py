"""IMAP's grammar (RFC 9051 section 9), in both directions."""
