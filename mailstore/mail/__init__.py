"""One account's mail.

`writes` and `reads` are the operations. They stand on `commit` and `storage`, and those on `model`,
which has no I/O. Read `model.facts` and `storage.heads` first: everything else follows from them.
"""
