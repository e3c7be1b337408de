"""Import: mail that was found is parsed in batches, and added to its account."""
