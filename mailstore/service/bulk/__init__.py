"""One change to many messages, which may take many commits."""
