"""Another IMAP server as a source of mail. Nothing here changes anything on it."""
