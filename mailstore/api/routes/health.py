"""Probes for a load balancer or a supervisor. They need no token."""

import asyncio
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from mailstore.api.state import worker_of
from mailstore.schema.tables.mailbox import HEADS

router = APIRouter(tags=["health"])

# In a large ring, two lost nodes can hold any one partition. That must not unready every server.
_PROBES = ("nobody", "no one", "none")


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/healthz")
async def is_alive() -> Health:
    return Health(status="ok")


@router.get("/readyz")
async def is_ready(request: Request) -> Health:
    """Whether the store answers at the read level or the write level, whichever is lower.

    On a full disk it is not ready: new mail is refused, though all else is still served.
    Nothing is served at all until LMTP listens.
    """
    worker = worker_of(request)
    level = min(worker.read_level, worker.write_level, key=worker.engine.replicas.needed)
    reads = (worker.engine.get(HEADS, probe, level=level, columns=("seq",)) for probe in _PROBES)
    answers = await asyncio.gather(*reads, return_exceptions=True)
    failures = [answer for answer in answers if isinstance(answer, BaseException)]
    if len(failures) == len(_PROBES):
        raise failures[0]
    await worker.engine.require_room()
    return Health(status="ok")
