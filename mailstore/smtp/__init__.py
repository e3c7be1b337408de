"""The two ways in by SMTP: `lmtp` from a mail server, and `submission` from a mail app.

Both are a `session`, which reads commands by `syntax` and messages by `data`.
"""
