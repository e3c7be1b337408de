"""A cluster's secrets: a password for CQL, one for JMX, and the key that its nodes share."""

import os
import secrets
import shutil
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Network
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from mailstore.errors import MailstoreError

USER = "mailstore"

# Relative to the cluster's directory.
_DIRECTORY = Path("secrets")
CQL_PASSWORD = _DIRECTORY / "cql.password"
JMX_PASSWORDS = _DIRECTORY / "jmx.password"
KEY = _DIRECTORY / "key.pem"  # followed by its certificate
CERTIFICATE = _DIRECTORY / "certificate.pem"

_NODES = IPv4Network("127.0.0.0/26")  # which the certificate names, for clients that choose TLS


def generate(directory: Path) -> None:
    """Only for a cluster that does not use its secrets yet, since it replaces them."""
    shutil.rmtree(directory / _DIRECTORY, ignore_errors=True)
    (directory / _DIRECTORY).mkdir(mode=0o700)
    key, certificate = _self_signed()
    for name, content in {
        CQL_PASSWORD: f"{secrets.token_hex(24)}\n".encode(),
        JMX_PASSWORDS: f"{USER} {secrets.token_hex(24)}\n".encode(),
        KEY: key + certificate,
        CERTIFICATE: certificate,
    }.items():
        (directory / name).touch(mode=0o600)
        with (directory / name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file)  # the nodes sync the role, which is of no use without its password


def cql_password(directory: Path) -> str:
    try:
        return (directory / CQL_PASSWORD).read_text("ascii").strip()
    except OSError as error:
        raise MailstoreError(f"Cannot read {directory / CQL_PASSWORD}: {error.strerror}") from error


def client_tls(directory: Path) -> ssl.SSLContext:
    """Each side shows that it has the cluster's key, so names do not matter."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.load_verify_locations(directory / CERTIFICATE)
    context.load_cert_chain(directory / KEY)
    return context


def _self_signed() -> tuple[bytes, bytes]:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "mailstore cluster")])
    addresses = x509.SubjectAlternativeName(map(x509.IPAddress, _NODES.hosts()))
    unsigned = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=365),  # the clock may be set back
        not_valid_after=now + timedelta(days=100 * 365),
    )
    certificate = unsigned.add_extension(addresses, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return private, certificate.public_bytes(pem)
