"""Hashes that Dovecot made sign in, and become Argon2id when they do."""

import asyncio
import subprocess
from contextlib import suppress

import pytest

from mailstore.accounts import directory, lifecycle, tokens
from mailstore.accounts.hashes import foreign_hashes
from mailstore.accounts.hashes.passwords import adopt_hash, upgrade_hash, verify_password
from mailstore.accounts.sign_in import app_passwords, guessing, links
from mailstore.accounts.sign_in.guessing import check_password
from mailstore.errors import InvalidRequest, Unauthorized
from mailstore.service import sessions
from mailstore.service.sign_in import mail_apps
from tests.support.accounts import fresh_account, fresh_address, fresh_client
from tests.support.api import running_site
from tests.support.programs import APT, need

SCHEMES = """
    CRYPT DES-CRYPT MD5-CRYPT SHA256-CRYPT SHA512-CRYPT BLF-CRYPT ARGON2I ARGON2ID PBKDF2 MD5
    SCRAM-SHA-1 SCRAM-SHA-256 CRAM-MD5 HMAC-MD5 PLAIN-MD5 LDAP-MD5 SMD5 SHA SHA1 SHA256 SHA512
    SSHA SSHA256 SSHA512 SHA256.HEX SSHA256.HEX PLAIN-MD5.B64 SHA512-CRYPT.B64
"""
SHA1_OF_SECRET = "{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ="


def dovecot_hash(scheme, password):
    doveadm = need("doveadm", f"{APT}dovecot-imapd")
    command = [doveadm, "-c", "/dev/null", "pw", "-s", scheme, "-p", password]
    return subprocess.check_output(command, text=True).strip()


@pytest.mark.slow
@pytest.mark.parametrize("scheme", SCHEMES.split())
def test_each_scheme_of_dovecot_takes_its_password_and_no_other(scheme):
    parsed = foreign_hashes.parse(dovecot_hash(scheme, "sécret"))
    assert parsed.matches("sécret".encode())
    assert not parsed.matches(b"secret")
    assert not parsed.matches(b"nul\0byte")


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["BLF-CRYPT", "CRAM-MD5"])
async def test_a_password_longer_than_the_scheme_s_block_signs_in(scheme):
    assert await verify_password(dovecot_hash(scheme, "long " * 20), "long " * 20)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{BLF-CRYPT}$2y$31$" + "." * 53, "31 as its cost"),
        ("$6$rounds=999999999$salt$" + "." * 86, "999,999,999 rounds"),
        ("{PBKDF2}$1$salt$99999999$" + "00" * 20, "99,999,999 rounds"),
        ("$argon2id$v=19$m=4194304,t=1,p=1$" + "A" * 22 + "$" + "A" * 43, "KiB of memory"),
        ("$argon2id$v=19$m=65536,t=9999,p=1$" + "A" * 22 + "$" + "A" * 43, "9,999 passes"),
        ("{SHA512-CRYPT}$6$salt$cut", "not a whole SHA512-CRYPT"),
        ("{SHA512-CRYPT}$6$salt", "not a whole SHA512-CRYPT"),
        ("{SSHA256}AAAA", "not a whole SSHA256"),
        ("my own password", "not a whole CRYPT"),
        ("{OTP}sha1 1024 2ce9", "'OTP' is not supported"),
        ("$y$j9T$salt$hash", "yescrypt"),
        ("{PLAIN}", "empty"),
    ],
)
async def test_a_hash_that_is_broken_unknown_or_too_costly_is_refused(text, complaint):
    with pytest.raises(InvalidRequest, match=complaint):
        await adopt_hash(text)


async def test_plain_text_is_hashed_at_once_however_short():
    stored = await adopt_hash("{PLAIN}abc")
    assert stored.startswith("$argon2id$")
    assert await verify_password(stored, "abc")


async def test_the_first_sign_ins_upgrade_the_hash_and_all_their_sessions_hold(engine):
    account = await fresh_account(engine, password_hash=SHA1_OF_SECRET)
    assert await check_password(engine, account.address, "a guess", client=fresh_client()) is None
    assert (await directory.get(engine, account.id)).password_hash == SHA1_OF_SECRET

    async def sign_in(client):
        found = await check_password(engine, account.address, "secret", client=client)
        return (await tokens.open_session(engine, found, name="", client=client))[0]

    for secret in await asyncio.gather(sign_in(fresh_client()), sign_in(fresh_client())):
        assert (await tokens.verify(engine, secret)).account.password_hash.startswith("$argon2id$")


async def credentials_of(engine, account):
    """Makes one of each kind that ends with the password. Gives a way to ask which still hold."""
    secret, session = await tokens.open_session(engine, account, name="", client="", proof="oidc")
    token, _ = await tokens.issue(engine, account, session=session)
    app, _ = await app_passwords.make(engine, account, name="Phone", by_operator=False)
    link, _ = await links.make(engine, account)

    async def holding():
        found = [await tokens.verify(engine, each) for each in (secret, token)]
        found.append(await app_passwords.verify(engine, account.address, app))
        with suppress(Unauthorized):
            found.append(await links.verify(engine, link))
        return sum(each is not None for each in found)

    return holding


async def test_an_upgrade_ends_nothing_and_a_new_password_then_ends_all(engine):
    account = await fresh_account(engine, password_hash=SHA1_OF_SECRET)
    holding = await credentials_of(engine, account)
    upgraded = await check_password(engine, account.address, "secret", client=fresh_client())
    assert upgraded.password_hash.startswith("$argon2id$")
    assert await holding() == 4
    await lifecycle.update(engine, account.id, password="a new password")
    assert await holding() == 0


@pytest.mark.parametrize("first", [{"password": None}, {"password_hash": SHA1_OF_SECRET}])
async def test_a_return_to_an_earlier_hash_or_to_none_revives_nothing(engine, first):
    account = await fresh_account(engine, **first)
    holding = await credentials_of(engine, account)
    await lifecycle.update(engine, account.id, password="a new password")
    await lifecycle.update(engine, account.id, **first)
    assert await holding() == 0


async def test_an_upgrade_does_not_undo_a_password_change_that_overtakes_it(engine, monkeypatch):
    account = await fresh_account(engine, password_hash=SHA1_OF_SECRET)

    async def overtaken(foreign_hash, password):
        await lifecycle.update(engine, account.id, password="a new password")
        return await upgrade_hash(foreign_hash, password)

    monkeypatch.setattr(guessing, "upgrade_hash", overtaken)
    assert await check_password(engine, account.address, "secret", client=fresh_client()) is None
    assert await check_password(engine, account.address, "a new password", client=fresh_client())


async def test_a_hash_given_over_rest_signs_in_an_app_that_stays_signed_in(engine):
    async with running_site(engine, admin_token="the admin token") as site:
        new = {"address": fresh_address(), "password_hash": SHA1_OF_SECRET}
        made = await site.client("the admin token").post("/v1/admin/accounts", json=new)
        assert made.status_code == 201
        app = await mail_apps.with_password(
            site.service, new["address"], "secret", protocol="imap", client=fresh_client()
        )
        await sessions.open_session(
            site.service, new["address"], "secret", name="", client=fresh_client()
        )
        account = await site.service.grants.account_of(app.actor.credential, afresh=True)
        assert account.password_hash.startswith("$argon2id$")
