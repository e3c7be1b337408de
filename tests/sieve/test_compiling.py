"""Scripts as people save them compile, and a wrong one is refused with its line."""

import random

import pytest

from mailstore import sieve
from tests.sieve.generated import Writer
from tests.sieve.scripts import ENVELOPE, LETTER, actions, compiled, value


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("end", [b"", b"\n", b" # caf\xe9"])
def test_any_editor_saves_the_same_script(start, line_end, end):
    source = b'REQUIRE "reject"; /* a\n*/ Reject text: # why\nNo.\n..\n.x\n.\n;' + end
    script = sieve.compile_script(start + source.replace(b"\n", line_end))
    result = sieve.run(script, sieve.Message(b""), ENVELOPE)
    assert result.actions == (sieve.Reject("No.\r\n.\r\n.x\r\n"),)


def test_an_empty_script_keeps_the_message():
    assert actions("") == (sieve.Keep(implicit=True),)


def test_escapes_and_encoded_characters_are_read():
    assert value("", r"\"\\\a ${hex:41 42}${unicode:e9}${hex:400}") == '"\\a ABé${hex:400}'


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('fileinto "a";', 'needs require "fileinto";'),
        ('redirect :copy "a@b.c";', '":copy" needs require "copy";'),
        ('require "fileinot";', 'not supported; did you mean "fileinto"?'),
        ('keep; require "copy";', "must come before all other commands"),
        ("kep;", 'no command "kep"; did you mean "keep"?'),
        ("keep\nstop;", 'is a ";", "," or "{" missing?'),
        ("keep\n\n", 'expected ";"'),
        ("if true {\nkeep;\n", 'has no closing "}"'),
        ("}", "expected a command"),
        ('redirect "a;\n\n', "no closing quote"),
        ("redirect “a”;", "plain double quotes"),
        ("/* a\n", "no closing"),
        ("redirect text:\na", "a line with only a dot"),
        ("keep;\0", "NUL"),
        ("# a\rdiscard;", "carriage return"),
        ("else {}", 'must follow an "if"'),
        ("if true {} else {} else {}", 'must follow an "if"'),
        ("if true;", "needs a block"),
        ("if keep {}", "a test is needed"),
        ("if anyof true {}", "a list of tests"),
        ('if header "a" {}', "for its keys"),
        ('if header :is :contains "a" "b" {}', "cannot be used together"),
        ('if header "a" :is "b" {}', "must come before"),
        ('if address "subject" "a" {}', "holds no addresses"),
        ("if size 1 {}", 'needs ":over" or ":under"'),
        (f"if size :over {'9' * 5000} {{}}", "too large"),
        ('redirect "a@b.c, d@e.f";', "not a valid e-mail address"),
        ('redirect "\\"a\nb\\"@c.d";', "not a valid e-mail address"),
        ("keep;" * 20_001, "at most 20000 commands"),
        ("if true {" * 33 + "}" * 33, "nested more than 32 deep"),
        ("if " + "not " * 5000 + "true {}", "nested more than 32 deep"),
    ],
    ids=lambda text: text[:30],
)
def test_an_error_names_its_line(source, words):
    with pytest.raises(sieve.ScriptError) as raised:
        sieve.compile_script("# one\r\n/* two */\n" + source)
    assert str(raised.value).startswith("line 3: ")
    assert words in raised.value.reason


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('if header :regex "a" "(" {}', "missing )"),
        ('if header :regex "a" "[a" {}', "missing ]"),
        (r'if header :regex "a" "(a)\\1" {}', "back-references"),
        ('if header :regex "a" "(a{999}){999}" {}', "is not valid"),
        ('if header :regex "a" "a{1000}" {}' * 200, "too many patterns"),
        ('if header :contains :comparator "i;ascii-numeric" "a" "1" {}', "cannot be used with"),
        ('if header :value "above" "a" "1" {}', "not a relation"),
        ('if header :index 0 "a" "1" {}', "counts from 1"),
        ('if currentdate "week" "1" {}', "no part"),
        ('if currentdate :zone "CET" "hour" "1" {}', "not a time zone"),
        ('fileinto "${hex:ff}";', "not a valid name for a folder"),
        ('fileinto "${unicode:d800}";', "Unicode has no character"),
        ('fileinto :specialuse "Junk" "a";', "not a special use"),
        ('set "1" "a";', "not a valid name"),
        ('set "a" "${b.c}";', "no namespace"),
        ('set "a" ""; global "a";', "before it is used"),
        ("".join(f'set "v{n}" "";' for n in range(256)), "at most 255 variables"),
        ('include "../a";', "not a valid name for a script"),
        ('include "${a}";', "a variable cannot be used"),
        ("#" * sieve.MAX_SCRIPT_BYTES, "larger than"),
    ],
    ids=lambda text: text[:30],
)
def test_an_extension_checks_its_arguments(source, words):
    with pytest.raises(sieve.ScriptError) as raised:
        compiled(source)
    assert words in raised.value.reason


def test_a_script_lists_what_it_may_reach():
    script = compiled(
        'if false { include "a"; include :global "a"; redirect "A <a@b.c>"; redirect "${to}"; }'
    )
    assert script.includes == (sieve.Include("a"), sieve.Include("a", personal=False))
    assert script.redirects == ("a@b.c", None)


def test_a_damaged_script_is_refused_or_runs():
    chance, raw = random.Random(1), LETTER.replace("\n", "\r\n").encode()
    refused = 0
    for _ in range(200):
        source = bytearray(Writer(chance, raw).script().encode())
        source[chance.randrange(len(source))] = chance.choice(b'"\\{}[](),;:$*?-^0\xff')
        try:
            script = sieve.compile_script(bytes(source))
        except sieve.ScriptError:
            refused += 1
        else:
            assert sieve.run(script, sieve.Message(raw), ENVELOPE).actions
    assert 0 < refused < 200
