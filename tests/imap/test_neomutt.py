"""NeoMutt keeps a cache of headers, and brings it up to date by QRESYNC."""

import re
from mailbox import Maildir

import pytest

from tests.imap.apps import by_subject, provider_fixtures, run
from tests.support.api import letter

pytestmark = pytest.mark.slow

SETTINGS = """
set hostname = localhost
set folder = imap://localhost:{port}/
set spool_file = +INBOX
set imap_user = {me.account.address}
set imap_pass = {me.token}
set imap_authenticators = login
set ssl_force_tls = yes
set ssl_ca_certificates_file = {authority}
set imap_condstore = yes
set imap_qresync = yes
set header_cache = {home}/headers/
set mbox_type = Maildir
set sort = mailbox-order
set sleep_time = 0
set delete = yes
unset confirm_append confirm_create mark_old resolve
"""


provider, site = provider_fixtures("imap", needs={"neomutt": "neomutt"})


@pytest.fixture
def neomutt(provider, me, tmp_path):
    settings = SETTINGS.format(
        port=provider.ports["imap"], me=me, authority=provider.authority, home=tmp_path
    )

    async def neomutt(keys):
        """Types that and quits. Gives its log, which has all that was said."""
        (tmp_path / "rc").write_text(f'{settings}\npush "{keys}<quit>"\n')
        await run(tmp_path, "script", "-qec", "neomutt -n -F rc -d 5 -l log", "/dev/null")
        return (tmp_path / "log0").read_text(errors="replace")

    return neomutt


def on(subject, keys):
    return f"<search>~s {subject}<enter>{keys}"


async def test_a_second_run_asks_only_for_what_has_changed(neomutt, me, tmp_path):
    names = ("flagged", "deleted", "filed", "starred", "gone")
    ids = {name: (await me.add(letter(name, body=name)))["id"] for name in names}
    await me.make("folder", "Büro")
    log = await neomutt(
        on("flagged", "<flag-message>")
        + on("deleted", "<delete-message>")
        + on("filed", "<save-message><kill-line>+Büro<enter>")
        + "<sync-mailbox>"
    )
    assert "STARTTLS" in log
    assert "ENABLED QRESYNC" in log
    listed = await by_subject(me)
    assert listed.keys() == {*names} - {"deleted"}
    assert listed["flagged"]["starred"]
    assert (await me.collections())[listed["filed"]["folder"]]["name"] == "Büro"

    async def shown(maildir):
        """A run that copies there all that it shows. Gives its log, and the copies."""
        log = await neomutt(
            f"<tag-pattern>~A<enter><tag-prefix><copy-message><kill-line>{maildir}<enter>"
        )
        return log, [f"{m.get_flags()}: {m.get_payload().strip()}" for m in Maildir(maildir)]

    await neomutt("")  # which leaves its cache at the folder's present state
    await me.change(ids["starred"], starred=True, seen=True)
    await me.add(letter("new", body="new"))
    log, messages = await shown(tmp_path / "second")
    assert sorted(messages) == [": gone", ": new", "F: flagged", "FS: starred"]
    assert re.search(r"UID FETCH 1:5 \(FLAGS\) \(CHANGEDSINCE \d+ VANISHED\)", log)
    assert re.findall(r"< \* (\d) FETCH \(UID \d FLAGS", log) == ["2", "4"]
    assert "QRESYNC failed" not in log

    # Debian 12's NeoMutt distrusts its cache after any VANISHED (EARLIER), Dovecot's too.
    await me.change(ids["gone"], folder="trash")
    log, messages = await shown(tmp_path / "third")
    assert "* VANISHED (EARLIER) 5" in log
    assert sorted(messages) == [": new", "F: flagged", "FS: starred"]
