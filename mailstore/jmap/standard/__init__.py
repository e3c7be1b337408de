"""The methods that every type of data has (RFC 8620 section 5)."""
