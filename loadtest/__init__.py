"""Benchmarks. Each module here is a command: `python -m loadtest.pages --help`.

`scenarios` holds what the commands do, and `harness` what they stand on. `faults` is a command
with a package of its own.
"""
