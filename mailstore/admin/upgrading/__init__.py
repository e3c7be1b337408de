"""Bringing a store that an earlier release wrote to today's format.

Nothing else knows of an earlier format. `accounts` goes through the store, `format_1` converts
one account, and `domains` makes the domains.
"""
