"""The ways in which an account can appear as a sender (RFC 8621 section 6)."""

from msgspec import Struct

from mailstore.mime.message import Address


class Identity(Struct, frozen=True, kw_only=True):
    """Stored by the names of its fields. None stands for the account's own name or signature."""

    id: str
    email: str  # `*@domain` is any address of a domain that the account catches
    name: str | None = None
    reply_to: tuple[Address, ...] | None = None
    bcc: tuple[Address, ...] | None = None
    text_signature: str | None = None
    html_signature: str = ""
    is_added: bool = False  # otherwise it comes and goes with one of the account's addresses
