"""The checker: the store against the facts of all records.

`expectations` reads every record and thread, and `survey` compares the rest of the account with
that, with `checksums` for the tables in `lookups`. The account may change meanwhile, so a
difference is only a *suspect* until its own rows have been read again at one unchanged state.
`checker` does that, and mends in the same commit.
"""
