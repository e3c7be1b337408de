"""Importing a source again: which of its mail the account has had, and what has changed.

A top-up reads its source twice. The *survey* only notes where each message is (`sightings`).
`matching` pairs those places with the origins in the account's `history`, and the second reading
passes over them without fetching or parsing. What it does bring is matched once more by content,
and only the survey can tell a move from a copy: after a move, the old place is empty.
`following` then carries the source's changes over.
"""
