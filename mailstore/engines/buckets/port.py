"""All that mailstore asks of an object store. No call is conditional, since not all can be."""

from typing import Protocol

PAGE = 1000


class Objects(Protocol):
    """A missing object is a `FileNotFoundError`, and any other failure another `OSError`.

    Its `strerror` is shown and logged, so it holds nothing of the request or of the answer.
    """

    async def put(self, key: str, data: bytes) -> None:
        """All or nothing, and durable once it returns."""

    async def get(self, key: str, span: range | None) -> bytes: ...

    async def size(self, key: str) -> int: ...

    async def delete(self, key: str) -> None: ...

    async def names(self, folder: str, after: str) -> list[str]:
        """Of about `PAGE` objects in a folder, in order. There are none once all are given."""

    async def create(self) -> None:
        """Makes the place for a first object, if that is ours to do."""
