"""What a browser is asked, and whether its answer is right (WebAuthn, sections 7.1 and 7.2).

The library does the checks. Nothing here does I/O.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import orjson
import webauthn
from msgspec import Struct, msgpack
from msgspec.structs import replace
from webauthn import helpers
from webauthn.helpers.structs import (
    AuthenticationCredential,
    AuthenticatorSelectionCriteria,
    AuthenticatorTransport,
    PublicKeyCredentialDescriptor,
    RegistrationCredential,
    ResidentKeyRequirement,
    UserVerificationRequirement,
)

from mailstore.accounts.hashes.passwords import password_mark
from mailstore.accounts.model import Account
from mailstore.accounts.passkeys import relying_party
from mailstore.accounts.passkeys.challenges import LIFETIME

Json = dict[str, Any]

_LONGEST_ANSWER = 32 * 1024  # room for a chain of certificates
_LONGEST_ID = 1023  # section 7.1


class Rejected(Exception):
    """The answer is malformed, or wrong."""


class Passkey(Struct, frozen=True, array_like=True):
    """The public half of one, as it is stored."""

    credential_id: bytes
    public_key: bytes
    sign_count: int
    transports: tuple[str, ...]  # how a browser can reach it, such as `usb`
    made_for: str  # an account's id; one that is removed and then restored gets another
    password_mark: str  # of the password that it was added under, or has last followed

    @classmethod
    def decode(cls, data: bytes) -> "Passkey":
        return msgpack.decode(data, type=cls)

    def encode(self) -> bytes:
        return msgpack.encode(self)


@dataclass(frozen=True, slots=True)
class Registration:
    """A new passkey's answer, which has been read but not yet verified."""

    credential: RegistrationCredential
    challenge: bytes
    origin: str


@dataclass(frozen=True, slots=True)
class Assertion:
    """A known passkey's answer, which has been read but not yet verified."""

    credential: AuthenticationCredential
    challenge: bytes
    origin: str

    @property
    def account_id(self) -> str:
        """Empty if the passkey does not remember its account."""
        return (self.credential.response.user_handle or b"").hex()


def id_of(credential_id: bytes) -> str:
    """Short, and safe in a URL."""
    return hashlib.sha256(credential_id).hexdigest()[:32]


def creation_options(
    host: str, challenge: bytes, account: Account, held: Iterable[Passkey]
) -> Json:
    """A security key with no memory or no PIN is taken too, and serves as a second step."""
    options = webauthn.generate_registration_options(
        rp_id=host,
        rp_name=host,
        user_id=bytes.fromhex(account.id),
        user_name=account.address,
        user_display_name=account.name or account.address,
        challenge=challenge,
        timeout=LIFETIME * 1000,
        authenticator_selection=AuthenticatorSelectionCriteria(
            resident_key=ResidentKeyRequirement.PREFERRED,
            user_verification=UserVerificationRequirement.PREFERRED,
        ),
        exclude_credentials=list(map(_descriptor, held)),
    )
    return helpers.options_to_json_dict(options)


def request_options(host: str, challenge: bytes, held: Iterable[Passkey], *, alone: bool) -> Json:
    """A passkey that signs in `alone` must check its user, by a PIN or a fingerprint."""
    requirement = UserVerificationRequirement
    options = webauthn.generate_authentication_options(
        rp_id=host,
        challenge=challenge,
        timeout=LIFETIME * 1000,
        allow_credentials=list(map(_descriptor, held)),
        user_verification=requirement.REQUIRED if alone else requirement.PREFERRED,
    )
    return helpers.options_to_json_dict(options)


def read_registration(host: str, answer: Json) -> Registration:
    with _rejecting():
        credential = helpers.parse_registration_credential_json(_bounded(answer))
        return Registration(credential, *_signed(host, credential.response.client_data_json))


def read_assertion(host: str, answer: Json) -> Assertion:
    with _rejecting():
        credential = helpers.parse_authentication_credential_json(_bounded(answer))
        return Assertion(credential, *_signed(host, credential.response.client_data_json))


def verify_registration(host: str, registration: Registration, account: Account) -> Passkey:
    """The caller has spent its challenge."""
    with _rejecting():
        made = webauthn.verify_registration_response(
            credential=registration.credential,
            expected_challenge=registration.challenge,
            expected_rp_id=host,
            expected_origin=registration.origin,
        )
        # A key that cannot be loaded would turn the second factor on, and never sign in.
        key = helpers.decode_credential_public_key(made.credential_public_key)
        helpers.decoded_public_key_to_cryptography(key)
    if len(made.credential_id) > _LONGEST_ID:
        raise Rejected
    transports = {each.value for each in registration.credential.response.transports or ()}
    return Passkey(
        made.credential_id,
        made.credential_public_key,
        made.sign_count,
        tuple(sorted(transports)),
        account.id,
        password_mark(account.password_hash),
    )


def verify_assertion(host: str, assertion: Assertion, passkey: Passkey, *, alone: bool) -> Passkey:
    """Gives the passkey with its new count. The caller has spent the challenge."""
    if assertion.account_id not in ("", passkey.made_for):
        raise Rejected
    with _rejecting():
        verified = webauthn.verify_authentication_response(
            credential=assertion.credential,
            expected_challenge=assertion.challenge,
            expected_rp_id=host,
            expected_origin=assertion.origin,
            credential_public_key=passkey.public_key,
            credential_current_sign_count=passkey.sign_count,
            require_user_verification=alone,
        )
    return replace(passkey, sign_count=verified.new_sign_count)


def _signed(host: str, client_data: bytes) -> tuple[bytes, str]:
    """The challenge and the origin. None of our pages is shown in another site's frame."""
    signed = helpers.parse_client_data_json(client_data)
    if signed.cross_origin or not relying_party.is_ours(host, signed.origin):
        raise Rejected
    return signed.challenge, signed.origin


def _bounded(answer: Json) -> Json:
    if len(orjson.dumps(answer)) > _LONGEST_ANSWER:
        raise Rejected
    return answer


def _descriptor(passkey: Passkey) -> PublicKeyCredentialDescriptor:
    transports = list(map(AuthenticatorTransport, passkey.transports))
    return PublicKeyCredentialDescriptor(id=passkey.credential_id, transports=transports)


@contextmanager
def _rejecting() -> Iterator[None]:
    """On malformed input, the library lets through whatever its parsers raise."""
    try:
        yield
    except Exception as error:
        raise Rejected from error
