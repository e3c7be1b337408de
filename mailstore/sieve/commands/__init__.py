"""The commands of the language. Each module has a table of them."""
