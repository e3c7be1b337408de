"""How the index is laid out in the store."""
