"""An admin's reset of an account's second factors."""

from mailstore.api.auth import AnAdmin
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader
from mailstore.api.routes.admin import Reference
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired
from mailstore.service.admin import factor_resets

router = router_for("admin", prefix="/v1/admin")


@router.delete("/accounts/{account}/factors", status_code=204, tags=["admin"])
@refuses(ConfirmationRequired)
async def reset_factors(admin: AnAdmin, reference: Reference, key: KeyHeader = None) -> None:
    """Removes the account's second factors and recovery codes, and ends its sessions."""
    await factor_resets.reset(admin, reference, key=key)
