"""What is done to a whole store, by the operator's commands or by a server's upkeep.

- Keeping it sound: `checking/`, `backups/`, and `recovery` after a restore.
- Changing where or how it is kept: `upgrading/`, `copying`, and `moving` to the object store.
- Freeing the object store's space, which servers do by themselves: `collecting`, then `purging`.
- Filling it from another server's files: `account_import/`.

What admins do to single accounts and domains is in `mailstore.service.admin`.
"""
