"""A file for each command or small family. `imap.table` names them."""
