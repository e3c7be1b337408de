"""Words, terms and the syntax tree of a query. Nothing here does I/O."""
