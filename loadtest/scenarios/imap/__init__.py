"""mailstore beside Dovecot, both over IMAP. `sides` starts them, and each other file measures."""
