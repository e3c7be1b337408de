"""Running a few lines of Sieve, with every extension required."""

import json

from mailstore import sieve

REQUIRE = f"require {json.dumps(sieve.CAPABILITIES)}; "
ENVELOPE = sieve.Envelope("bob@example.org", "ann+shop@example.com")
LETTER = """\
Received: by second.example; Wed, 12 Nov 2014 18:18:31 +0100 (CET)
Received: by first.example; 31 Dec 99 23:30 EST
From: "Smith, Bob" <Bob+News(his own)@Example.org>
To: friends: ann@example.com, "a b"@example.com;, jürgen@example.de
Cc: nonsense
Reply-To:
Subject: [list] =?utf-8?q?Gr=C3=BC=C3=9Fe?=
 from afar
Message-ID: <1@example.org>
X-Score: 012 points
Content-Type: multipart/mixed; boundary=b

Before
--b
Content-Type: text/plain; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

Caf=E9 at no=
on
--b
Content-Type: text/html

<p>Big <b>sale</b></p>
--b
Content-Type: message/rfc822

Subject: inner

Held
--b--
After
"""
KEPT = (sieve.Keep(implicit=True),)


def compiled(source):
    return sieve.compile_script(REQUIRE + source)


def outcome(source, letter=LETTER, envelope=ENVELOPE, scripts=None, **account):
    message = sieve.Message(letter.encode())
    return sieve.run(compiled(source), message, envelope, sieve.Account(**account), scripts)


def actions(source, **context):
    result = outcome(source, **context)
    assert result.error is None
    return result.actions


def holds(test, **context):
    return actions(f"if {test} {{ discard; }}", **context) == (sieve.Discard(),)


def value(source, text, **context):
    """What `text` expands to after `source` has run."""
    return actions(f'{source} reject "{text}";', **context)[0].reason


def failure(source, **context):
    result = outcome(source, **context)
    assert (result.actions, result.sightings) == (KEPT, ())
    return str(result.error)
