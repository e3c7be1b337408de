"""The type Email (RFC 8621 section 4), and the snippets of a search."""
