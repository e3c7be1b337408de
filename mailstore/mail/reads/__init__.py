"""Lists, pages and changes, each read at one state of the account."""
