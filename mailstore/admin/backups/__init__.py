"""Backups: the rows of a store in a directory of files, and the ways back from there."""
