"""The values that mail is made of, and the pure functions over them. Nothing here does I/O.

Read `values` first, and then `facts`.

- A new message: `preparing`, `derived`, `summaries`, `outlines`, `links` and `threads`.
- Its stored body: `chunks`, and for the object store `splitting` and `recipes`.
- Lists: `orders`, `rulers`, `recounts`, `pages`, `cursors` and `landmarks`.
- Changes: `edits`, `revisions`, `undo`, `destroyed` and `idempotency_keys`.
- Names for the outside: `ids`, `folder_names` and `keywords`.
- What mail apps ask: `uids`, `folders`, `criteria` and `message_queries`.
- Sending: `compositions`, `submissions`, `identities` and `likenesses`.
- What else an account keeps: `filters`, `scripts`, `vacation`, `webhooks` and `origins`.
"""
