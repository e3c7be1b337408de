"""fetchmail goes by sequence numbers, and fetches a header and its text apart."""

import pytest

from tests.imap.apps import by_subject, provider_fixtures, run
from tests.support.api import letter

pytestmark = pytest.mark.slow

NO_MAIL = 1  # its exit status
SETTINGS = """
set invisible
poll localhost protocol IMAP port {port} auth password no dns
    user "{me.account.address}" password "{me.token}"
    ssl sslcertck sslcertfile "{authority}"
    no rewrite mda "cat >> fetched"
"""


provider, site = provider_fixtures("imaps", needs={"fetchmail": "fetchmail"})


@pytest.fixture
def fetchmail(provider, me, tmp_path):
    settings, fetched = tmp_path / "rc", tmp_path / "fetched"
    settings.touch(0o600)
    settings.write_text(
        SETTINGS.format(port=provider.ports["imaps"], me=me, authority=provider.authority)
    )

    async def fetchmail(*options, status=0):
        """Gives the messages, one after another."""
        fetched.write_bytes(b"")
        command = ["fetchmail", "-f", settings, "--pidfile", tmp_path / "pid", *options]
        await run(tmp_path, *command, status=status)
        return fetched.read_bytes().replace(b"\n", b"\r\n")

    return fetchmail


async def test_unread_mail_is_fetched_once_and_then_all_is_taken_away(fetchmail, me):
    letters = [
        letter("Read"),
        letter("Dots", body=".\r\n..\r\nGrüße"),
        letter("Long", body="x\r\n" * 9999),
    ]
    ids = [(await me.add(raw))["id"] for raw in letters]
    await me.change(ids[0], seen=True)

    assert await fetchmail("--keep") == b"".join(letters[1:])
    assert [item["seen"] for item in (await by_subject(me, "inbox")).values()] == [True] * 3
    assert await fetchmail("--keep", status=NO_MAIL) == b""

    assert await fetchmail("--all", "--nokeep") == b"".join(letters)
    assert await by_subject(me) == {}
    assert (await me.get("/v1/account"))["usage"] == 0
