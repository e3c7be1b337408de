"""People to write to, and the addresses that are oneself."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import BaseModel

from mailstore.api.answers import answer
from mailstore.api.auth import (
    CanRead,
)
from mailstore.api.models import Address
from mailstore.api.routing import router_for
from mailstore.service import writing

router = router_for("writing")


class Addresses(BaseModel):
    items: list[Address]


class OwnAddresses(BaseModel):
    items: list[str]


@router.get("/v1/addresses", response_model=Addresses)
async def list_addresses(
    access: CanRead,
    prefix: Annotated[
        str, Query(max_length=320, description="The start of a word of the name or address")
    ] = "",
    limit: Annotated[int, Query(ge=1, le=100)] = 10,
) -> Response:
    """Most written to first, then most heard from."""
    contacts, head = await writing.suggest_addresses(access, prefix, limit)
    return answer({"items": [{"name": one.name, "email": one.email} for one in contacts]}, head)


@router.get("/v1/messages/{id}/own-addresses", response_model=OwnAddresses)
async def list_own_addresses(access: CanRead, id: str) -> Response:
    """Those in a message that are the account's, by a `+suffix` or a catch-all too."""
    own, head = await writing.own_addresses_in(access, id)
    return answer({"items": sorted(own)}, head)
