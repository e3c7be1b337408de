"""The URL of an object store. The store remembers it, so it may hold no secret."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode

from mailstore.errors import InvalidRequest

_FORM = "--blobs takes s3://bucket[/prefix][?endpoint=URL&region=NAME] or file:///directory."
_KEYS = "The keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
_FILE = re.compile(r"file://(?:localhost)?(/[^?#]*)")
_S3 = re.compile(r"s3://([\w.-]+)((?:/[\w-][\w.-]*)*)/?(?:\?(.*))?", re.ASCII)
_OPTIONS = {
    "endpoint": re.compile(
        r"https?://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?[\w./-]*", re.ASCII
    ),
    "region": re.compile(r"[\w-]+", re.ASCII),
    "keys": re.compile("instance"),
}
_VARIABLES = {
    "endpoint": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
}


@dataclass(frozen=True)
class DirectoryUrl:
    path: Path

    def __str__(self) -> str:
        return f"file://{quote(os.fsencode(self.path))}"


@dataclass(frozen=True)
class S3Url:
    bucket: str
    prefix: str
    endpoint: str | None = None
    region: str | None = None
    keys: str | None = None  # "instance" asks the machine's metadata service for them

    def __str__(self) -> str:
        options = {name: value for name in _OPTIONS if (value := getattr(self, name))}
        place = f"s3://{self.bucket}/{self.prefix}".rstrip("/")
        return f"{place}?{urlencode(options, safe=':/[]')}" if options else place


def parse_url(url: str) -> DirectoryUrl | S3Url:
    """An endpoint or a region that the URL leaves out is taken from AWS's variables."""
    if (match := _FILE.fullmatch(url.strip())) and "%00" not in url:
        return DirectoryUrl(Path(unquote(match[1], errors="surrogateescape")))
    if not (match := _S3.fullmatch(url.strip())):
        raise InvalidRequest(f"{_FORM} {_KEYS}" if "@" in url else _FORM)
    options = dict(parse_qsl(match[3] or "", keep_blank_values=True))
    for name, variables in _VARIABLES.items():
        if value := next(filter(None, map(os.environ.get, variables)), None):
            options.setdefault(name, value)
    for name, value in options.items():
        if name not in _OPTIONS:
            raise InvalidRequest(f"--blobs takes only the options {', '.join(_OPTIONS)}. {_KEYS}")
        if not _OPTIONS[name].fullmatch(value):
            raise InvalidRequest(
                f"The object store's option '{name}' is wrong. These are right:"
                " endpoint=https://s3.example.com:9000, region=eu-west-1, keys=instance."
            )
    return S3Url(match[1], match[2].strip("/"), **options)
