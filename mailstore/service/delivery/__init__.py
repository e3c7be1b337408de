"""Putting mail that has come in into an account, and telling the operator's webhook of it."""
