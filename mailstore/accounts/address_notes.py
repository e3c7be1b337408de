"""What is remembered of an address, whether or not anybody still has it.

Only a hash of each is kept, so the store has no list of who has left. A note goes with its domain.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from mailstore.accounts.addresses import domain_of
from mailstore.engines.port import Delete, DeleteRange, Engine, Key, Level, Put
from mailstore.schema.tables.domains import DOMAIN_INDEX


@dataclass(frozen=True)
class Notes:
    kind: str

    async def add(self, engine: Engine, addresses: Iterable[str]) -> None:
        named = list(addresses)
        for domain in set(map(domain_of, named)):
            rows = [self._key(address) for address in named if domain_of(address) == domain]
            await engine.write(domain, [Put(DOMAIN_INDEX, rows)], level=Level.QUORUM)

    async def discard(self, engine: Engine, address: str) -> None:
        delete = Delete(DOMAIN_INDEX, [self._key(address)])
        await engine.write(domain_of(address), [delete], level=Level.QUORUM)

    async def includes_any(self, engine: Engine, addresses: Iterable[str]) -> bool:
        for each in addresses:
            if await engine.get(DOMAIN_INDEX, domain_of(each), self._key(each), level=Level.QUORUM):
                return True
        return False

    def _key(self, address: str) -> Key:
        return self.kind, hashlib.blake2b(address.encode(), digest_size=16).hexdigest(), ""


retired = Notes("retired")  # it was a removed account's, so the catch-all must not get its mail
imported = Notes("imported")  # an import made its alias, group or forward, and will not again


async def forget_domain(engine: Engine, domain: str) -> None:
    deletes = [DeleteRange(DOMAIN_INDEX, (notes.kind,)) for notes in (retired, imported)]
    await engine.write(domain, deletes, level=Level.QUORUM)
