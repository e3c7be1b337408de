"""Sent mail, from the commit that accepts it to its last recipient."""
