"""The type Quota (RFC 9425). An account has one, on the bytes of its mail, or none."""

from mailstore.jmap.call import Call
from mailstore.jmap.errors import Json
from mailstore.jmap.session import MAIL
from mailstore.jmap.standard import querying
from mailstore.jmap.standard.lists import ShortList
from mailstore.service.mirroring import states

_FIXED = {"resourceType": "octets", "scope": "account", "types": ["Email"]}
_UNSET = dict.fromkeys(("warnLimit", "softLimit", "description"))


async def _load(call: Call) -> dict[str, tuple[int, int]]:
    """A client that knows nothing of mail is not told of a quota on it (section 4.1)."""
    return await states.quotas(call.access) if MAIL in call.batch.using else {}


def _describe(call: Call, quota: tuple[int, int]) -> Json:
    used, limit = quota
    own = {"name": call.access.account.address, "used": used, "hardLimit": min(limit, 2**53 - 1)}
    return own | _FIXED | _UNSET


LIST = ShortList(
    _load,
    _describe,
    properties=("id", "name", "used", "hardLimit", *_FIXED, *_UNSET),
    conditions={
        "name": (str, querying.name_holds),
        "scope": (str, lambda it, scope: it["scope"] == scope),
        "resourceType": (str, lambda it, kind: it["resourceType"] == kind),
        "type": (str, lambda it, kind: kind in it["types"]),
    },
    sorts={"name": "name", "used": "used"},
)


async def changes(call: Call, arguments: Json) -> Json:
    return await LIST.changes(call, arguments) | {"updatedProperties": None}
