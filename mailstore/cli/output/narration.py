"""Lower layers log the steps of long work; a command can show them as they happen."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def narrated(package: str) -> Iterator[None]:
    """On standard error, which leaves standard output to the result."""
    log, handler = logging.getLogger(package), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
