"""Password hashes that another server made, in Dovecot's spelling: `{SCHEME}value`.

An account holds one only until its first sign-in, which replaces it by one of our own.
"""

import hashlib
import hmac
import re
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import argon2
import bcrypt
from passlib.registry import get_crypt_handler

from mailstore.accounts.hashes.cram_md5 import cram_md5_secret
from mailstore.errors import InvalidRequest

MAX_LENGTH = 1024

# Any stranger can make a worker compute a stored hash, so each may ask for about a second at most.
MAX_BCRYPT_COST = 14
MAX_ROUNDS = 1_000_000
MAX_ARGON2_KIB = 256 * 1024
MAX_ARGON2_WORK = 4 * MAX_ARGON2_KIB  # memory times passes
MAX_ARGON2_LANES = 16

_PREFIXED = re.compile(r"\{([A-Z0-9-]{1,20})(?:\.(HEX|B64|BASE64))?\}(.*)", re.I | re.S | re.A)
_CRYPT_ID = re.compile(r"\$([0-9a-z]{1,8})\$")
_BCRYPT = re.compile(r"\$2[aby]\$([0-9]{2})\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}")
_PLAIN = ("PLAIN", "CLEAR", "CLEARTEXT", "PLAIN-TRUNC")

Check = Callable[[bytes], bool]


@dataclass(frozen=True, slots=True)
class ForeignHash:
    spelled: str = field(repr=False)  # with its scheme
    matches: Check = field(repr=False)


@dataclass(frozen=True, slots=True)
class PlainText:
    password: str = field(repr=False)


def is_foreign(stored: str) -> bool:
    return stored.startswith("{")


def names_its_scheme(text: str) -> bool:
    """Whether it begins as a hash does, with `{SHA256}` or with `$6$`."""
    return bool(_PREFIXED.fullmatch(text) or _CRYPT_ID.match(text))


def is_plain(scheme: str) -> bool:
    return scheme.upper() in _PLAIN


def with_scheme(text: str, default_scheme: str) -> str:
    """The text with its scheme before it, once it is known to be whole."""
    parse(text, default_scheme)
    return text if _PREFIXED.fullmatch(text) else f"{{{default_scheme}}}{text}"


def check_scheme(scheme: str) -> None:
    prefixed = _PREFIXED.fullmatch(f"{{{scheme}}}")
    if not prefixed or prefixed[1].upper() not in (*_PLAIN, *_DIGESTS, *_TEXTS):
        raise InvalidRequest(f"The password scheme {scheme[:30]!r} is not supported.")


def parse(text: str, default_scheme: str = "CRYPT") -> ForeignHash | PlainText:
    """It hashes nothing, and no error quotes the text, which may be a password."""
    if len(text) > MAX_LENGTH:
        raise InvalidRequest(f"A password hash may have at most {MAX_LENGTH:,} characters.")
    prefixed = _PREFIXED.fullmatch(text) or _PREFIXED.fullmatch(f"{{{default_scheme}}}{text}")
    scheme = prefixed[1].upper() if prefixed else default_scheme
    if not prefixed or scheme not in (*_PLAIN, *_DIGESTS, *_TEXTS):
        raise InvalidRequest(f"The password scheme {scheme[:30]!r} is not supported.")
    encoding, value = (prefixed[2] or "").upper(), prefixed[3]
    try:
        if scheme in _DIGESTS:
            return ForeignHash(prefixed[0], _digest(*_DIGESTS[scheme], value, encoding))
        if encoding:
            value = _decoded(value, is_hex=encoding == "HEX").decode()
        if not value:
            raise InvalidRequest("The password is empty.")
        if scheme in _PLAIN:
            return PlainText(value)
        return ForeignHash(prefixed[0], _TEXTS[scheme](value))
    except ValueError:
        raise InvalidRequest(f"The password hash is not a whole {scheme} hash.") from None


def _decoded(value: str, *, is_hex: bool) -> bytes:
    return bytes.fromhex(value) if is_hex else b64decode(value, validate=True)


def _hashed(algorithm: str, data: bytes) -> bytes:
    return cram_md5_secret(data) if algorithm == "cram" else hashlib.new(algorithm, data).digest()


def _digest(algorithm: str, is_salted: bool, value: str, encoding: str) -> Check:
    """The digest of the password and the salt, followed by the salt."""
    size = len(_hashed(algorithm, b""))
    # Dovecot tells hex from base64 by the length, where that is fixed.
    is_hex = encoding == "HEX" if encoding else not is_salted and len(value) == 2 * size
    raw = _decoded(value, is_hex=is_hex)
    digest, salt = raw[:size], raw[size:]
    if len(digest) < size or bool(salt) != is_salted:
        raise ValueError("wrong length")
    return lambda password: hmac.compare_digest(_hashed(algorithm, password + salt), digest)


def _crypt(value: str) -> Check:
    """As crypt(3) does, this goes by the value's own prefix, whatever the scheme is called."""
    match found[1] if (found := _CRYPT_ID.match(value)) else None:
        case None:
            return _by_passlib("des_crypt", value)
        case "1":
            return _by_passlib("md5_crypt", value)
        case "5":
            return _by_passlib("sha256_crypt", value)
        case "6":
            return _by_passlib("sha512_crypt", value)
        case "2a" | "2b" | "2y":
            return _bcrypt(value)
        case "argon2i" | "argon2id":
            return _argon2(value)
        case "y":
            raise InvalidRequest("The password scheme yescrypt ($y$) is not supported.")
    raise InvalidRequest("The password hash is of a kind of crypt that is not supported.")


def _by_passlib(name: str, value: str) -> Check:
    handler = get_crypt_handler(name)
    parsed = handler.from_string(value)
    if not parsed.checksum:
        raise ValueError("only a salt")
    _limit("rounds", getattr(parsed, "rounds", 1), MAX_ROUNDS)
    return lambda password: b"\0" not in password and bool(handler.verify(password, value))


def _bcrypt(value: str) -> Check:
    if not (found := _BCRYPT.fullmatch(value)) or int(found[1]) < 4:
        raise ValueError("not bcrypt")
    _limit("as its cost", int(found[1]), MAX_BCRYPT_COST)
    # The old server ignored all past 72 bytes, which this library refuses to do for us.
    return lambda password: bcrypt.checkpw(password[:72], value.encode())


def _argon2(value: str) -> Check:
    costs = argon2.extract_parameters(value)
    if costs.salt_len < 8 or costs.hash_len < 16 or not value.isascii():
        raise ValueError("cut short")
    _limit("KiB of memory", costs.memory_cost, MAX_ARGON2_KIB)
    _limit("passes", costs.time_cost, MAX_ARGON2_WORK // max(costs.memory_cost, 1024))
    _limit("lanes", costs.parallelism, MAX_ARGON2_LANES)

    def matches(password: bytes) -> bool:
        try:
            return argon2.low_level.verify_secret(value.encode(), password, costs.type)
        except argon2.exceptions.VerificationError:
            return False

    return matches


def _md5(value: str) -> Check:
    """Dovecot's MD5 is MD5-CRYPT, and falls back on a bare digest."""
    return _crypt(value) if value.startswith("$") else _digest("md5", False, value, "")


def _pbkdf2(value: str) -> Check:
    nothing, version, salt, rounds, digits = value.split("$")
    if nothing or version != "1" or len(key := bytes.fromhex(digits)) != 20:
        raise ValueError("not PBKDF2")
    count, salted = _limit("rounds", int(rounds), MAX_ROUNDS), salt.encode()
    return lambda password: hmac.compare_digest(
        hashlib.pbkdf2_hmac("sha1", password, salted, count), key
    )


def _scram(algorithm: str, value: str) -> Check:
    """Compares the StoredKey of RFC 5802 section 3."""
    rounds, *encoded = value.split(",")
    salt, stored_key, _ = (b64decode(each, validate=True) for each in encoded)
    if len(stored_key) != hashlib.new(algorithm).digest_size:
        raise ValueError("wrong length")
    count = _limit("rounds", int(rounds), MAX_ROUNDS)

    def matches(password: bytes) -> bool:
        salted = hashlib.pbkdf2_hmac(algorithm, password, salt, count)
        client_key = hmac.digest(salted, b"Client Key", algorithm)
        return hmac.compare_digest(_hashed(algorithm, client_key), stored_key)

    return matches


def _limit(what: str, asked: int, most: int) -> int:
    if asked < 1:
        raise ValueError("no work")
    if asked > most:
        raise InvalidRequest(
            f"The password hash is too costly: it asks for {asked:,} {what}, "
            f"and the limit is {most:,}."
        )
    return asked


_DIGESTS = {  # the algorithm, and whether it is salted
    **dict.fromkeys(["PLAIN-MD5", "LDAP-MD5"], ("md5", False)),
    **dict.fromkeys(["CRAM-MD5", "HMAC-MD5"], ("cram", False)),
    **dict.fromkeys(["SHA", "SHA1"], ("sha1", False)),
    "SHA256": ("sha256", False),
    "SHA512": ("sha512", False),
    "SMD5": ("md5", True),
    "SSHA": ("sha1", True),
    "SSHA256": ("sha256", True),
    "SSHA512": ("sha512", True),
}
_TEXTS: dict[str, Callable[[str], Check]] = {
    **dict.fromkeys(["CRYPT", "DES-CRYPT", "MD5-CRYPT", "BLF-CRYPT"], _crypt),
    **dict.fromkeys(["SHA256-CRYPT", "SHA512-CRYPT"], _crypt),
    **dict.fromkeys(["ARGON2", "ARGON2I", "ARGON2ID"], _argon2),
    "MD5": _md5,
    "PBKDF2": _pbkdf2,
    "SCRAM-SHA-1": partial(_scram, "sha1"),
    "SCRAM-SHA-256": partial(_scram, "sha256"),
}
