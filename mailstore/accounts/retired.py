"""The addresses of removed accounts, whose mail the catch-all must not get.

Only a hash of each is kept, so the store has no list of who has left. It matters only while
nobody has the address, and it goes with its domain.
"""

import hashlib
from collections.abc import Iterable

from mailstore.accounts.addresses import domain_of
from mailstore.engines.port import Delete, DeleteRange, Engine, Key, Level, Put
from mailstore.schema.tables.domains import DOMAIN_INDEX

_KIND = "retired"


async def add(engine: Engine, addresses: Iterable[str]) -> None:
    named = [address for address in addresses if not address.startswith("@")]
    for domain in set(map(domain_of, named)):
        rows = [_key(address) for address in named if domain_of(address) == domain]
        await engine.write(domain, [Put(DOMAIN_INDEX, rows)], level=Level.QUORUM)


async def discard(engine: Engine, address: str) -> None:
    delete = Delete(DOMAIN_INDEX, [_key(address)])
    await engine.write(domain_of(address), [delete], level=Level.QUORUM)


async def forget_domain(engine: Engine, domain: str) -> None:
    await engine.write(domain, [DeleteRange(DOMAIN_INDEX, (_KIND,))], level=Level.QUORUM)


async def includes_any(engine: Engine, addresses: Iterable[str]) -> bool:
    for address in addresses:
        if await engine.get(DOMAIN_INDEX, domain_of(address), _key(address), level=Level.QUORUM):
            return True
    return False


def _key(address: str) -> Key:
    return _KIND, hashlib.blake2b(address.encode(), digest_size=16).hexdigest(), ""
