"""The tests of the language. Each module has a table of them."""
