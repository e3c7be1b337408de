"""Where an account is on another server, and how to sign in to it."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mailstore.errors import InvalidRequest

PASSWORD_VARIABLE = "MAILSTORE_IMAP_PASSWORD"

_PORTS = {"imap": 143, "imaps": 993}


@dataclass(frozen=True, slots=True)
class Login:
    host: str
    port: int
    implicit_tls: bool  # else STARTTLS
    user: str  # whose mail is read
    password: str = field(repr=False)
    master: str | None = None  # who signs in for `user`, and whose password it then is
    authority: Path | None = None  # certificates to trust in place of the system's
    managesieve_port: int | None = None  # if the operator has named one; 0 for none

    @property
    def has_usual_port(self) -> bool:
        return self.port in _PORTS.values()

    @property
    def name(self) -> str:
        """Whose mail it is, however it is reached."""
        return f"imap://{self.user}@{self.host}"


def is_url(text: str) -> bool:
    return text.lower().startswith(("imap:", "imaps:"))


def login_of(
    url: str, password: str, *, master: str | None = None, authority: Path | None = None
) -> Login:
    """`user` is empty if the URL names none. No error quotes the URL: it may hold a password."""
    malformed = InvalidRequest("An IMAP server is given as imaps://USER@HOST[:PORT].")
    try:
        parts = urlsplit(url)
        port = parts.port or _PORTS[parts.scheme]
        (parts.hostname or "").encode("idna")
    except (ValueError, KeyError):
        raise malformed from None
    if parts.password is not None:
        raise InvalidRequest(f"Put the password in {PASSWORD_VARIABLE}, and not in the URL.")
    if not parts.hostname or parts.path.strip("/") or parts.query or parts.fragment:
        raise malformed
    if not password:
        raise InvalidRequest(f"Put the password for the IMAP server in {PASSWORD_VARIABLE}.")
    user = unquote(parts.username or "")
    return Login(parts.hostname, port, parts.scheme == "imaps", user, password, master, authority)
