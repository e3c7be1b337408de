"""Hashing passwords, and checking the hashes that other servers made."""
