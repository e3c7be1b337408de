"""A user's own import and export: the rights, the limits, and the files that wait to be imported.

The formats belong to `mailstore.transfer`, which is above the service. The server gives the
service its exporter, and gives the runner its handler for imports.
"""
