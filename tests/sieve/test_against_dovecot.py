"""Generated scripts on real mail decide what Dovecot's `sieve-test` says they do.

SIEVE_CASES sets how many are tried.
"""

import os
import random
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from mailstore import sieve
from mailstore.mime.line_ends import to_crlf
from tests.sieve.generated import RECIPIENT, SENDER, Writer
from tests.support.programs import APT, need

pytestmark = pytest.mark.slow

CASES = int(os.environ.get("SIEVE_CASES", "100"))


@pytest.fixture
def dovecot():
    program = need("sieve-test", APT + "dovecot-sieve")
    # It will not run as root, and pytest's own folders are closed to anyone else.
    user = "mail_uid=nobody\nmail_gid=nogroup\n" if os.geteuid() == 0 else ""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        home.chmod(0o777)
        settings = f"{user}first_valid_uid=1\nssl=no\nmail_location=maildir:{home}/mail\n"
        settings += "plugin {\nsieve_extensions=+vacation-seconds\n}\n"

        def decide(script, raw):
            (home / "script.svbin").unlink(missing_ok=True)
            files = {"conf": settings.encode(), "script.sieve": script.encode(), "message": raw}
            for file, content in files.items():
                (home / file).write_bytes(content)
                (home / file).chmod(0o644)
            command = [program, "-c", home / "conf", "-f", SENDER, "-a", RECIPIENT]
            command += [home / "script.sieve", home / "message"]
            environment = {"USER": "ann", "HOME": name, **os.environ}
            done = subprocess.run(command, capture_output=True, cwd=home, env=environment)
            assert done.returncode == 0, done.stderr
            return printed_actions(done.stdout.decode("latin-1"))

        yield decide


def printed_actions(output):
    actions = []
    for first, rest in re.findall(r"(?m)^ \* (.*)\n((?:  +[+=].*\n)*)", output):
        flags = "".join(re.findall(r"add IMAP flags:(.*)", rest)).lower().split()
        if first.startswith("store"):
            actions.append(("store", first.partition(": ")[2], sorted(flags), "create" in rest))
        elif first.startswith("redirect"):
            actions.append(("redirect", first.partition(": ")[2].strip("<>")))
        elif first.startswith("reject"):
            actions.append(("reject", first.partition(": ")[2]))
        elif first.startswith("send vacation"):
            seconds, subject = re.findall(r"(?:seconds|subject) : (.*)", rest)
            actions.append(("vacation", int(seconds), subject))
        elif first != "track duplicate":
            actions.append((first,))
    return actions


def as_printed(action):
    match action:
        case sieve.Keep(flags):
            return "store", "INBOX", sorted(map(str.lower, flags)), False
        case sieve.FileInto(folder, flags, create):
            return "store", folder, sorted(map(str.lower, flags)), create
        case sieve.Redirect(address):
            return "redirect", address
        case sieve.Reject(reason):
            return "reject", reason
        case sieve.Vacation():
            return "vacation", action.seconds, action.subject
    return ("discard",)


def test_generated_scripts_on_real_mail_act_as_in_dovecot(dovecot, corpus):
    differences, decided = {}, 0
    for seed in range(CASES):
        chance = random.Random(seed)
        raw = to_crlf(chance.choice(corpus))
        source = Writer(chance, raw).script()
        script = sieve.compile_script(source)
        outcome = sieve.run(script, sieve.Message(raw), sieve.Envelope(SENDER, RECIPIENT))
        ours, theirs = list(map(as_printed, outcome.actions)), dovecot(source, raw)
        decided += len(ours)
        if outcome.error or ours != theirs:
            differences[seed] = (outcome.error, ours, theirs)
    assert differences == {}
    assert decided > 5 * CASES
