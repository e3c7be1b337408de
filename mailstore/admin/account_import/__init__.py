"""Making accounts and aliases from the files of the server that had them before.

`passwd_file`, `spreadsheet` and `virtual_map` only read text. `accounts` and `aliases` compare
what was read with the store, and add what it lacks.
"""
