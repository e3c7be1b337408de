"""The server's certificate and key, which are renewed while it runs."""

import asyncio
import hashlib
import logging
import ssl
from pathlib import Path

from mailstore.errors import InvalidRequest

log = logging.getLogger(__name__)

LOOK_SECONDS = 5.0


class Certificate:
    """Making one reads the files. A connection keeps the `context` with which it began TLS."""

    def __init__(self, chain: str, key: str) -> None:
        self._files = (chain, key)
        self._tried = self._fingerprint()
        self.context = _load(chain, key)

    async def follow_renewals(self) -> None:
        """Runs until it is cancelled."""
        before = self._tried
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            now = await asyncio.to_thread(self._fingerprint)
            # Files must have come to rest: a chain that lacks its last certificates would load.
            if now == before != self._tried:
                self._tried = now
                try:
                    self.context = await asyncio.to_thread(_load, *self._files)
                except InvalidRequest as error:
                    log.warning("%s The certificate from before stays in use", error)
            before = now

    def _fingerprint(self) -> bytes | None:
        try:
            return hashlib.sha256(b"".join(Path(f).read_bytes() for f in self._files)).digest()
        except OSError:
            return None


def _load(chain: str, key: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2  # RFC 8997
    context.options |= ssl.OP_NO_RENEGOTIATION
    try:
        context.load_cert_chain(chain, key, password="")  # or OpenSSL would ask the terminal
    except ssl.SSLError:
        raise InvalidRequest(
            f"{chain} and {key} are not a certificate and its own key, in PEM and not encrypted."
        ) from None
    except OSError as error:
        raise InvalidRequest(f"Cannot read {chain} or {key}: {error.strerror}.") from None
    return context
