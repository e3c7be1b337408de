"""Building the index, keeping it up to date, and checking it."""
