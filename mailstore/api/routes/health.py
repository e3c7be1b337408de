"""Probes for a load balancer or a supervisor. They need no token."""

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from mailstore.http.requests import service_of
from mailstore.service import health

router = APIRouter(tags=["health"])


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
    await health.require_ready(service_of(request))
    return Health(status="ok")
