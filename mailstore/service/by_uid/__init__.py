"""A folder's messages as IMAP and POP name them."""
