"""The mailboxes that the harness has made, and what it knows to be in them.

Each holds a stretch of one pool of generated mail, imported in order. So the right answer for any
message is known without asking the service.
"""

from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from loadtest.harness import rig
from mailstore.mail.model.ids import Ids

SMALLEST, LARGEST = 250, 16_000  # BlueRunner's range
_GOLDEN = (5**0.5 - 1) / 2


class Letter(Struct, frozen=True, array_like=True, gc=False):
    message_id: str
    size: int


class Seeded(Struct, frozen=True):
    account: str
    address: str
    token: str
    first: int  # in the pool
    count: int
    is_filled: bool = False

    def message(self, index: int) -> str:
        return Ids(self.account).message(index + 1)


class Population(Struct):
    pool: list[Letter] = []
    mailboxes: list[Seeded] = []

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        (unfinished := path.with_suffix(".part")).touch(0o600)  # it holds tokens
        unfinished.write_bytes(msgspec.json.encode(self))
        unfinished.replace(path)


def path_of(store: str, smallest: int, largest: int) -> Path:
    name = sha256(store.encode()).hexdigest()[:12]
    return rig.HOME / "populations" / f"{name}-{smallest}-{largest}.json"


def load(path: Path) -> Population:
    if not path.exists():
        return Population()
    return msgspec.json.decode(path.read_bytes(), type=Population)


def size_of(index: int, smallest: int, largest: int) -> int:
    """Log-uniform, and evenly so over the first n mailboxes for any n."""
    return round(smallest * float((largest / smallest) ** ((0.5 + index * _GOLDEN) % 1)))
