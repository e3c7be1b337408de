"""FETCH: what a client may ask of its messages, and the answers."""
