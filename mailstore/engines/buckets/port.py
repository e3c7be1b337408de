"""All that mailstore asks of an object store. No call is conditional, since not all can be."""

from typing import Protocol


class Objects(Protocol):
    """A missing object is a `FileNotFoundError`, and any other failure another `OSError`.

    Its `strerror` is shown and logged, so it holds nothing of the request or of the answer.
    """

    async def put(self, key: str, data: bytes) -> None:
        """All or nothing, and durable once it returns."""

    async def get(self, key: str, span: range | None) -> bytes: ...

    async def size(self, key: str) -> int: ...

    async def delete(self, key: str) -> None: ...

    async def names(self, folder: str) -> list[str]:
        """Of the objects in a small folder."""

    async def create(self) -> None:
        """Makes the place for a first object, if that is ours to do."""
