"""Posting an account's events to its own webhooks."""
