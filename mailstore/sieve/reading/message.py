"""The message that scripts run on. All its text is UTF-8, and names are in lower case."""

from functools import cached_property

from mailstore.mime.encoded_words import decode_words
from mailstore.mime.fields import decode_raw, read_fields
from mailstore.mime.line_ends import crlf_size, to_crlf
from mailstore.sieve.reading.addresses import Address, header_addresses
from mailstore.sieve.reading.body import BodyPart, body_parts


class Message:
    """It remembers what was read, so let all the scripts of a delivery share one."""

    def __init__(self, raw: bytes) -> None:
        self._raw = raw
        self._texts: dict[bytes, list[bytes]] = {}
        self._addresses: dict[bytes, list[list[Address]]] = {}

    @cached_property
    def fields(self) -> dict[bytes, list[str]]:
        """The unfolded, undecoded values of each name."""
        fields: dict[bytes, list[str]] = {}
        for name, value in read_fields(self._raw, 0, len(self._raw))[0]:
            fields.setdefault(name.lower().encode(), []).append(value.strip(" \t"))
        return fields

    def texts(self, name: bytes) -> list[bytes]:
        if name not in self.fields:
            return []
        if name not in self._texts:
            self._texts[name] = [
                decode_words(decode_raw(value, None)).encode(errors="replace").rstrip(b" \t")
                for value in self.fields[name]
            ]
        return self._texts[name]

    def addresses(self, name: bytes) -> list[list[Address]]:
        """For each field of this name."""
        if name not in self.fields:
            return []
        if name not in self._addresses:
            self._addresses[name] = [
                header_addresses(decode_raw(value, None).encode(errors="replace"))
                for value in self.fields[name]
            ]
        return self._addresses[name]

    @cached_property
    def size(self) -> int:
        return crlf_size(self._raw, 0, len(self._raw))

    @cached_property
    def body(self) -> bytes | None:
        """Without an empty line there is no body, not even an empty one (RFC 5173 section 4)."""
        if self._with_crlf.startswith(b"\r\n"):
            return self._with_crlf[2:]
        _, empty_line, body = self._with_crlf.partition(b"\r\n\r\n")
        return body if empty_line else None

    @cached_property
    def parts(self) -> list[BodyPart]:
        return [] if self.body is None else body_parts(self._with_crlf)

    @cached_property
    def _with_crlf(self) -> bytes:
        return to_crlf(self._raw)
