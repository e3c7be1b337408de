"""Each domain's DKIM key, as a file that the mail server's signer reads: `DOMAIN.key`."""

import os
import tempfile
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from mailstore.errors import InvalidRequest

SELECTOR = "mailstore"

_BITS = 2048  # RFC 8301 section 3.2


def directory_at(path: str) -> Path:
    """It is never made, since a key in a mistyped place would be published and never used."""
    if not (directory := Path(path).expanduser()).is_dir():
        raise InvalidRequest(f"--dkim-keys names {path}, which is no directory.")
    return directory


def public_key(directory: Path, domain: str) -> str:
    """As DNS publishes it. It makes the key if there is none, and blocks. `domain` is in ASCII."""
    file = directory / f"{domain}.key"
    try:
        if not file.exists():
            _make(file)
        key = serialization.load_pem_private_key(file.read_bytes(), password=None)
    except OSError as error:
        raise InvalidRequest(f"The DKIM key of {domain} cannot be had: {error.strerror}.") from None
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, rsa.RSAPrivateKey):
        raise InvalidRequest(f"{file.name} is no RSA key in PEM without a passphrase.")
    public = key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return b64encode(public).decode()


def _make(file: Path) -> None:
    """The file appears whole, and of two that are made at once, the first stays."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=_BITS)
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, serialization.NoEncryption())
    with tempfile.NamedTemporaryFile(dir=file.parent) as new:
        new.write(pem)
        new.flush()
        os.fsync(new.fileno())
        os.fchmod(new.fileno(), file.parent.stat().st_mode & 0o644)  # the signer is another user
        with suppress(FileExistsError):
            os.link(new.name, file)
