"""The limit on wrong codes and tokens.

Nobody can guess one. But each may cost a request to the provider, which must not be flooded through
this server. The limit is only by client, so that no stranger can lock an account out.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from mailstore.accounts import limits
from mailstore.accounts.sign_in.guessing import BY_CLIENT, network_of
from mailstore.engines.port import Engine
from mailstore.errors import TryLater

REFUSALS = replace(BY_CLIENT, name="single sign-on by client")


@asynccontextmanager
async def limited(engine: Engine, client: str) -> AsyncIterator[None]:
    network = network_of(client)
    await limits.take(engine, REFUSALS, network)
    try:
        yield
    except TryLater:
        await limits.give_back(engine, REFUSALS, network)
        raise
    await limits.give_back(engine, REFUSALS, network)
