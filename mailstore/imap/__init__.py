"""The IMAP server: IMAP4rev2 (RFC 9051), IMAP4rev1 (RFC 3501) and their extensions.

`syntax` reads commands and writes responses, and knows nothing of mail. `state` is what one
connection remembers. A command, in `commands`, `fetch` or `search`, reads its arguments, calls the
service and shapes the answer. `table` names the commands, and `server` runs them one at a time.
"""
