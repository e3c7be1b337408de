"""Bringing a store that an earlier release wrote to today's format.

Nothing else knows of an earlier format. `accounts` goes through the store, and `format_1` converts
one account.
"""
