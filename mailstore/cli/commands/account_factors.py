"""`mailstore account reset-factors`."""

from mailstore.accounts import audit
from mailstore.accounts.factors import enrolment
from mailstore.accounts.model import Account
from mailstore.cli.commands.account_options import Address, on_account
from mailstore.cli.options import Store
from mailstore.engines.port import Engine


def reset_factors(address: Address, store: Store) -> None:
    """Remove an account's second factors and recovery codes, and end its sessions."""

    async def reset(engine: Engine, account: Account) -> Account:
        await enrolment.reset(engine, account.id)
        await audit.record(engine, audit.command_user(), "factors.reset", account.address)
        return account

    print(f"Reset the second factors of {on_account(store, address, reset).address}")
