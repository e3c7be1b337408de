"""Export: an account's mail is written to a directory."""
