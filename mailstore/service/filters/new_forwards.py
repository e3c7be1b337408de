"""What it takes for a user to send future mail to a new address, by a forward, rule or script.

A forward goes on working after the credential that made it has ended. So a token, which may have
been given to any program, cannot make one, a session must be fresh, and the owner is told of each.
"""

from collections.abc import Iterable, Sequence

from mailstore.accounts.credentials import AppPassword, Bearer, Password
from mailstore.accounts.model import Account
from mailstore.errors import Forbidden
from mailstore.mime.compose import compose
from mailstore.mime.compose_fields import one_line, readable_address
from mailstore.service.access import Access
from mailstore.service.delivery import final
from mailstore.service.delivery.own_notices import notice_to
from mailstore.service.sign_in import freshness


async def permit(access: Access, *, before: Iterable[str], after: Iterable[str], by: str) -> None:
    """Does nothing unless `after` has an address that `before` lacks. `by` is "a rule", or such.

    Call it once the change is known to be valid, and before it is stored: a crash in between then
    leaves a notice without a forward, and never a forward without a notice.
    """
    account = access.account
    known = set(map(_folded, (*before, *account.addresses)))
    new = [address for address in dict.fromkeys(after) if _folded(address) not in known]
    if not new:
        return
    await _require_owner(access, "Forwarding to a new address")
    notice = _notice(account, new, by)
    await final.deliver(access.service.worker, account, notice, sender="", over_quota=True)


async def permit_widening(access: Access, addresses: Iterable[str]) -> None:
    """For a change that may send more mail to addresses that already get some."""
    if not set(map(_folded, addresses)) <= set(map(_folded, access.account.addresses)):
        await _require_owner(access, "Changing which mail is forwarded")


async def _require_owner(access: Access, deed: str) -> None:
    credential = access.actor.credential
    if isinstance(credential, AppPassword):
        raise Forbidden(f"{deed} needs a session, and an app password is not enough.")
    if isinstance(credential, Bearer) and credential.token.is_session:
        await freshness.require(access)
    elif not isinstance(credential, Password):
        raise Forbidden(
            f"{deed} needs a session, and a token is not enough. "
            "Sign in with the account's password."
        )


def _folded(address: str) -> str:
    return readable_address(address.lower())


def _notice(account: Account, addresses: Sequence[str], by: str) -> bytes:
    listed = "".join(f"    {one_line(address)}\n" for address in addresses)
    subject = "Your mail is being forwarded to a new address"
    text = (
        f"Someone who signed in to {account.address} has set up "
        f"{one_line(by)} to pass mail on to:\n\n{listed}\n"
        "If that was you, there is nothing to do. If not, change your password, and then look "
        "through your forward, your rules and your Sieve scripts.\n"
    )
    return compose(notice_to(account, subject, text))
