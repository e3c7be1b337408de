"""Objects in a bucket of S3, or of a server that speaks its protocol."""

import asyncio
import errno
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from mailstore.engines.buckets.port import PAGE
from mailstore.engines.buckets.url import S3Url

# With none of these, obstore asks the machine's metadata service, which few machines have.
_SOURCES_OF_KEYS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
)
_CODE = re.compile(r"<Code>(\w{1,40})</Code>")
_STATUS = re.compile(r"status code: (\d{3})")


class S3:
    def __init__(self, url: S3Url) -> None:
        self._url = url
        self._client: S3Store | None = None

    async def put(self, key: str, data: bytes) -> None:
        async with self._calling() as client:
            # In one request, so that a crash leaves no unfinished upload to be paid for.
            await client.put_async(key, data, use_multipart=False)

    async def get(self, key: str, span: range | None) -> bytes:
        async with self._calling() as client:
            if span is None:
                return bytes(await (await client.get_async(key)).bytes_async())
            return bytes(await client.get_range_async(key, start=span.start, end=span.stop))

    async def size(self, key: str) -> int:
        async with self._calling() as client:
            return (await client.head_async(key))["size"]

    async def delete(self, key: str) -> None:
        async with self._calling() as client:
            await client.delete_async(key)

    async def names(self, folder: str, after: str) -> list[str]:
        async with self._calling() as client:
            offset = f"{folder}/{after}" if after else None
            async for page in client.list(folder, offset=offset, chunk_size=PAGE):
                return [each["path"].rpartition("/")[2] for each in page]
        return []

    async def create(self) -> None:
        """The operator makes the bucket, and a prefix needs no making."""

    @asynccontextmanager
    async def _calling(self) -> AsyncIterator[S3Store]:
        try:
            self._client = self._client or await asyncio.to_thread(_connect, self._url)
            yield self._client
        except (BaseError, FileNotFoundError) as error:
            raise _plainly(error) from None


def _connect(url: S3Url) -> S3Store:
    if not url.keys and not any(all(map(os.environ.get, each)) for each in _SOURCES_OF_KEYS):
        raise OSError(errno.EACCES, "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    given = {"endpoint": url.endpoint, "region": url.region}
    config: Any = {name: value for name, value in given.items() if value}
    return S3Store(
        url.bucket,
        prefix=url.prefix or None,
        config=config,
        client_options={
            "allow_http": (url.endpoint or "").startswith("http:"),
            "timeout": timedelta(minutes=10),  # each call has a deadline of its own
        },
        retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=3)},
    )


def _plainly(error: Exception) -> OSError:
    """A server's answer can repeat the key's id and the signature, so only its code is kept."""
    code = _CODE.search(str(error)) or _STATUS.search(str(error))
    if code and code[1] == "NoSuchBucket":
        return OSError(errno.ENODEV, "there is no such bucket")
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(errno.ENOENT, "there is no such bucket or object")
    if code and code[1] in ("InvalidRange", "416"):
        return FileNotFoundError(errno.ENOENT, "the object is too short")
    if isinstance(error, PermissionDeniedError | UnauthenticatedError):
        return OSError(errno.EACCES, f"it refuses the keys ({code[1] if code else 403})")
    return OSError(errno.EIO, f"it answers {code[1]}" if code else "it cannot be reached")
