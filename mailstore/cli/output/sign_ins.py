"""App passwords and sign-ins as the commands show them."""

from dataclasses import asdict
from typing import Any

from mailstore.accounts.sign_in.app_passwords import AppPasswordInfo
from mailstore.accounts.sign_in.history import SignIn
from mailstore.cli.output.accounts import print_table
from mailstore.mail.model.summaries import rfc3339


def print_app_passwords(held: list[AppPasswordInfo]) -> None:
    heading = ("ID", "MADE BY", "CREATED", "LAST USED", "FROM", "NAME")
    print_table([heading, *map(_app_password_row, held)])


def print_sign_ins(found: list[SignIn]) -> None:
    heading = ("ID", "TIME", "PROTOCOL", "FROM", "METHOD", "STATUS", "NAME")
    print_table([heading, *map(_sign_in_row, found)])


def app_password_json(info: AppPasswordInfo) -> dict[str, Any]:
    return {
        "id": info.id,
        "name": info.name,
        "made_by": info.made_by,
        "created_at": rfc3339(info.created_at),
        "last_used_at": rfc3339(info.last_used_at) if info.last_used_at else None,
        "last_protocol": info.last_protocol,
        "last_client": info.last_client,
    }


def sign_in_json(sign_in: SignIn) -> dict[str, Any]:
    return asdict(sign_in) | {"signed_in_at": rfc3339(sign_in.signed_in_at)}


def _app_password_row(info: AppPasswordInfo) -> tuple[str, ...]:
    used = rfc3339(info.last_used_at) if info.last_used_at else "never"
    return info.id, info.made_by, rfc3339(info.created_at), used, info.last_client or "", info.name


def _sign_in_row(each: SignIn) -> tuple[str, ...]:
    time, status = rfc3339(each.signed_in_at), "active" if each.active else "ended"
    return each.id, time, each.protocol, each.client, each.method, status, each.name
