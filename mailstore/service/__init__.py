"""What a user can do, and who may. It is the only way from a protocol to the mail.

Signing in (`sessions`) gives an `Access`. Every operation takes one, checks its rights and waits
for admission (`operations`), and gives values that the protocol then formats.

The modules here, and those in `admin`, `by_uid` and `filters`, are that interface. The other
packages do the work, and no protocol imports them.
"""
