"""Reading a query, and answering it from the index."""
