"""The text index. No commit writes it, and all of it can be made again from the mail."""

from mailstore.schema.table import Table

SEARCH_MANIFESTS = Table(
    name="search_manifests",
    comment="The runs that make up the text index of each account",
    partition="account",
    clustering={},
    values={"revision": "text", "tokeniser": "int", "runs": "blob"},
)

SEARCH_TAIL = Table(
    name="search_tail",
    comment="The tokens of messages that no run covers yet",
    partition="account",
    clustering={"number": "int"},
    values={"tokeniser": "int", "entry": "blob"},
)

SEARCH_RUNS = Table(
    name="search_runs",
    comment="The postings, positions and columns of a range of messages, never changed",
    partition="run",
    clustering={"part": "int", "name": "blob", "chunk": "int"},
    values={"data": "blob"},
)

FILE_TEXTS = Table(
    name="file_texts",
    comment="The text that was read from the attachments of each message",
    partition="shelf",
    clustering={"number": "int"},
    values={"source": "text", "texts": "blob"},
)
