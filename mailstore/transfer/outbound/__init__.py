"""Export: an account's mail is written to a directory, or streamed as a ZIP."""
