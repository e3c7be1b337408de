"""Look-ups that are made at a quorum for as long as there is one.

Tokens and addresses are read this way. Asking for a low level then revives no revoked token, and
misses no new address, unless the cluster really is down to that level.
"""

from typing import Any, cast

from mailstore.engines.partial import whole_rows
from mailstore.engines.port import Engine, Level, Row
from mailstore.errors import Unavailable


class _FallingBack:
    def __init__(self, engine: Engine, lowest: Level) -> None:
        self._engine = engine
        self._lowest = lowest
        self._has_fallen = False  # so that one look-up of several rows waits only once

    async def get(self, *args: Any, level: Level, **options: Any) -> Row | None:
        if not self._has_fallen:
            try:
                return await self._engine.get(*args, level=level, **options)
            except Unavailable:
                self._has_fallen = True
        return await whole_rows(self._engine).get(*args, level=self._lowest, **options)


def falling_back(engine: Engine, lowest: Level) -> Engine:
    """For one look-up, which uses nothing but `get`."""
    if engine.replicas.is_below_quorum(lowest):
        return cast(Engine, _FallingBack(engine, lowest))
    return engine
