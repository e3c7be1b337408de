"""The query language and the text index. Commits know nothing of it.

`text/` has words and the syntax tree of a query. In `query/`, a query is parsed by `language`,
answered by `matching` as a bitmap of message numbers, put in order by `ordering`, and shown by
`snippets`. `folders/` answers IMAP's SEARCH, SORT and THREAD from the same index.

In `storage/`, the index is a `manifest` of immutable `runs`, each holding `postings` and `columns`
for a range of message numbers, and the `tail` of newer messages. `indexing/` keeps it up to date.

The text of attachments is read by `documents/`, kept in `file_texts`, and has runs of its own.
"""
