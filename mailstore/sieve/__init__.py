"""Sieve (RFC 5228), the language of mail filters."""
