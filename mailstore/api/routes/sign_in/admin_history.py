"""An account's app passwords and recent sign-ins, for the operator and the domain's admins."""

from mailstore.api.auth import AnAdmin
from mailstore.api.idempotency import KeyHeader
from mailstore.api.routes.admin import Reference
from mailstore.api.routes.sign_in.app_passwords import AppPasswords
from mailstore.api.routes.sign_in.history import SignIns
from mailstore.api.routing import router_for
from mailstore.service.admin import sign_ins

router = router_for("admin", prefix="/v1/admin/accounts/{account}")


@router.get("/app-passwords")
async def list_account_app_passwords(admin: AnAdmin, reference: Reference) -> AppPasswords:
    held = await sign_ins.list_app_passwords(admin, reference)
    return AppPasswords.model_validate({"items": held})


@router.delete("/app-passwords/{id}", status_code=204)
async def revoke_account_app_password(
    admin: AnAdmin, reference: Reference, id: str, key: KeyHeader = None
) -> None:
    await sign_ins.revoke_app_password(admin, reference, id, key=key)


@router.get("/sign-ins")
async def list_account_sign_ins(admin: AnAdmin, reference: Reference) -> SignIns:
    return SignIns.of(await sign_ins.list_sign_ins(admin, reference))


@router.delete("/sign-ins/{id}", status_code=204)
async def end_account_sign_in(
    admin: AnAdmin, reference: Reference, id: str, key: KeyHeader = None
) -> None:
    await sign_ins.end_sign_in(admin, reference, id, key=key)
