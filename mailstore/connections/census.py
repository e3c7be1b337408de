"""How many connections a worker has, from whom, and whether it takes one more."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import IPv6Network

from mailstore.connections.proxy import Address
from mailstore.errors import RateLimited
from mailstore.metrics import CONNECTIONS_REFUSED

_RETRY_SECONDS = 30


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each is for one worker, and for all of its protocols together."""

    total: int = 10_000
    per_client: int = 500
    per_account: int = 100
    strangers: int = 1_000  # connections that have not signed in
    strangers_per_client: int = 50
    sign_in_seconds: float = 120


class Census:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.counts = Counter[tuple[str, str]]()
        self.strangers: dict[Place, None] = {}  # oldest first

    def admit(self, hang_up: Callable[[], None]) -> "Place":
        """When there is no room, the oldest stranger makes way. So idle ones keep nobody out."""
        is_full = self.counts["worker", ""] >= self.limits.total
        if self.strangers and (is_full or len(self.strangers) >= self.limits.strangers):
            next(iter(self.strangers)).take_away("displaced")
        return Place(self, hang_up)


class Place:
    """What one connection counts towards. Each step raises `RateLimited` if there is no room."""

    def __init__(self, census: Census, hang_up: Callable[[], None]) -> None:
        self._census, self._limits, self._hang_up = census, census.limits, hang_up
        self._held: dict[str, str] = {}
        self._take("worker", "", self._limits.total, "The server has too many connections.")
        census.strangers[self] = None
        loop = asyncio.get_running_loop()
        self._deadline = loop.call_later(self._limits.sign_in_seconds, self.take_away, "late")

    def comes_from(self, client: Address) -> None:
        if client.is_loopback:  # webmail on this host speaks for all of its users
            return
        # One IPv6 client has a whole /64 to choose its address from.
        name = str(IPv6Network((int(client), 64), strict=False) if client.version == 6 else client)
        refusal = "Too many connections come from your network address."
        self._take("client", name, self._limits.per_client, refusal)
        self._take("stranger", name, self._limits.strangers_per_client, refusal)

    def sign_in(self, account: str) -> None:
        if "worker" in self._held:  # or it was taken away meanwhile
            self._give_back("account")
            refusal = "This account has too many connections."
            self._take("account", account, self._limits.per_account, refusal)
            self._cease_to_be_stranger()
            self._give_back("stranger")

    def take_away(self, reason: str) -> None:
        """It counts towards its client until it leaves, since its password may still be queued."""
        CONNECTIONS_REFUSED.labels(reason).inc()
        self._cease_to_be_stranger()
        self._give_back("worker")
        self._hang_up()

    def leave(self) -> None:
        self._cease_to_be_stranger()
        for kind in list(self._held):
            self._give_back(kind)

    def _cease_to_be_stranger(self) -> None:
        self._deadline.cancel()
        self._census.strangers.pop(self, None)

    def _take(self, kind: str, name: str, limit: int, refusal: str) -> None:
        if self._census.counts[kind, name] >= limit:
            CONNECTIONS_REFUSED.labels(kind).inc()
            raise RateLimited(refusal, _RETRY_SECONDS)
        self._census.counts[kind, name] += 1
        self._held[kind] = name

    def _give_back(self, kind: str) -> None:
        if kind in self._held:
            counts, key = self._census.counts, (kind, self._held.pop(kind))
            counts[key] -= 1
            if not counts[key]:
                del counts[key]
