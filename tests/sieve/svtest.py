"""Runs Pigeonhole's `.svtest` files, which are Sieve scripts with commands for testing.

Those commands are added to the product's `Language`, so its own compiler runs the files. Mail that
a test stores goes into lists here. What would send mail is handed to the caller.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from mailstore import sieve
from mailstore.sieve.compiling.compiler import Definition, Language, compile_tree
from mailstore.sieve.compiling.signatures import Kind, Signature, Tag
from mailstore.sieve.conditions.keys import MATCH_TAGS, matcher
from mailstore.sieve.errors import Fault
from mailstore.sieve.language import SIEVE
from mailstore.sieve.running.decisions import Decisions
from mailstore.sieve.running.state import FLAGS, Run
from mailstore.sieve.syntax.tree import parse

EXTENSIONS = (*sieve.CAPABILITIES, "vnd.dovecot.testsuite", "vnd.dovecot.debug")
FIRST_MESSAGE = b"From: sender@example.com\nTo: recipient@example.org\nSubject: Frop!\n\nFriep!\n"
OUR_SETTINGS = {
    ("recipient_delimiter", "+"),
    ("sieve_vacation_min_period", "1s"),
    ("sieve_vacation_default_subject", ""),
    ("sieve_vacation_default_subject_template", ""),
    ("sieve_vacation_max_subject_codepoints", "256"),
}
ACTION_NAMES = {sieve.FileInto: "store"}


class Failed(Exception):
    pass


class LeftOut(Exception):
    pass


@dataclass
class Result:
    name: str
    failures: list[str] = field(default_factory=list)
    left_out: str | None = None
    asks_about_errors: bool = False  # how many Dovecot reports, and in which words: not checked


def missing_extensions(path):
    required = [node for node in parse(path.read_bytes()) if node.name == "require"]
    names = {name.decode() for node in required for name in node.arguments[0].strings}
    return sorted(names - set(EXTENSIONS))


def run_file(path, send):
    """`send(raw, envelope, actions)` gives the mail that goes out, each with its envelope.

    A test goes on after a failure, so that a known one cannot hide another.
    """
    return _File(path, send).results()


def _first_address(message, *names):
    found = (each for name in names for field in message.addresses(name) for each in field)
    return next((each.whole.decode() for each in found if each.domain), "someone@example.com")


def _mentions(node, name):
    return node.name == name or any(_mentions(test, name) for test in node.tests)


def _prepared(nodes):
    """With `test_error` taken out, as we stop at a script's first error and use our own words."""
    for node in nodes:
        if _mentions(node, "test_error"):
            yield replace(node, name="test_error", arguments=(), tests=(), block=None)
        else:
            yield replace(node, block=node.block and tuple(_prepared(node.block)))


class _File:
    def __init__(self, path, send):
        self.path, self.send = path, send
        self.done, self.current, self.is_configured = [], Result("outside a test"), False
        self.raw, self.folders, self.stored = FIRST_MESSAGE, {"INBOX": ()}, defaultdict(list)
        self.executed, self.sent, self.script, self.scripts = None, [], None, {}

    def results(self):
        source = self.path.read_bytes().replace(b"${tst.path}", bytes(self.path.parent))
        script = compile_tree(tuple(_prepared(parse(source))), self.language())
        self.load_includes(script)
        envelope = sieve.Envelope("sender@example.com", "recipient@example.org")
        account = sieve.Account(self.folders)
        outcome = Run(script, sieve.Message(self.raw), envelope, account, self.scripts).finish()
        assert outcome.error is None
        return self.done

    def language(self):
        def defined(method, *positional, tags=None, block=False):
            kinds = {str(place): kind for place, kind in enumerate(positional)}

            def build(arguments):
                values = [
                    (lambda run, name=name: arguments.number(name))
                    if kind is Kind.NUMBER
                    else arguments.string(name, bytes)
                    for name, kind in kinds.items()
                ]
                return lambda run: method(run, arguments, *(value(run) for value in values))

            return Definition(build, Signature(kinds, tags or {}, block=block))

        def ignored(*_):
            """We have no compiled files, and no log."""

        text = Kind.STRING
        where = {":smtp": Tag(), ":folder": Tag(text)}
        commands = {
            "test": defined(self.test, text, block=True),
            "test_fail": defined(self.fail, text),
            "test_error": defined(self.error),
            "test_set": defined(self.set, text, text),
            "test_config_set": defined(self.configure, text, text),
            "test_config_unset": defined(self.configure, text),
            "test_config_reload": defined(ignored, tags={":extension": Tag(text)}),
            "test_mailbox_create": defined(self.create, text),
            "test_message": defined(self.message, Kind.NUMBER, tags=where),
            "test_result_reset": defined(self.reset),
            "test_result_print": defined(ignored),
            "test_binary_save": defined(ignored, text),
            "test_binary_load": defined(ignored, text),
            "debug_log": defined(ignored, text),
        }
        tests = {
            "test_script_compile": defined(self.compile, text),
            "test_script_run": defined(self.run, tags={":append_result": Tag()}),
            "test_result_execute": defined(self.execute),
            "test_message": defined(self.has_message, Kind.NUMBER, tags=where),
            "test_result_action": Definition(
                self.action,
                Signature({"keys": Kind.STRINGS}, MATCH_TAGS | {":index": Tag(Kind.NUMBER)}),
            ),
        }
        return Language(EXTENSIONS, SIEVE.commands | commands, SIEVE.tests | tests)

    def test(self, run, arguments, name):
        self.current = result = Result(name.decode())
        try:
            arguments.block(run)
        except (Failed, Fault) as failure:
            result.failures.append(str(failure))
        except LeftOut as reason:
            result.left_out = str(reason)
        if self.is_configured:
            result.failures, result.left_out = [], "changes a setting of Dovecot's"
        self.done.append(result)
        self.is_configured = False

    def fail(self, run, arguments, words):
        self.current.failures.append(words.decode(errors="replace"))

    def error(self, run, arguments):
        self.current.asks_about_errors = True

    def configure(self, run, arguments, name, value=None):
        if value is not None and (name.decode(), value.decode()) not in OUR_SETTINGS:
            self.is_configured = True

    def set(self, run, arguments, name, value):
        if name == b"message":
            self.raw, run.message = value, sieve.Message(value)
            run.envelope = sieve.Envelope(
                _first_address(run.message, b"return-path", b"sender", b"from"),
                _first_address(run.message, b"envelope-to", b"to"),
            )
        elif name == b"envelope.from":
            run.envelope = replace(run.envelope, sender=value.decode())
        elif name == b"envelope.to":
            run.envelope = replace(run.envelope, recipient=value.decode())

    def create(self, run, arguments, name):
        self.folders[name.decode()] = ()

    def reset(self, run, arguments):
        run.decisions, self.executed, self.sent = Decisions(), None, []
        run.set(FLAGS, b"")

    def load_includes(self, script):
        for include in script.includes:
            folder = "included" if include.personal else "included-global"
            path = self.path.parent / folder / f"{include.name}.sieve"
            if include not in self.scripts and path.exists():
                self.scripts[include] = sieve.compile_script(path.read_bytes())
                self.load_includes(self.scripts[include])

    def compile(self, run, arguments, name):
        """Dovecot follows includes as it compiles. We do as we run, so that is tried here too."""
        path = self.path.parent / name.decode()
        try:
            self.script = compile_tree(parse(path.read_bytes()), self.language())
            self.load_includes(self.script)
        except sieve.ScriptError as error:
            if "extension" in error.reason and not {"errors", "recover"} & {*path.parts}:
                raise LeftOut("needs an extension that we do not offer") from None
            return False
        error = sieve.run(self.script, run.message, run.envelope, run.account, self.scripts).error
        return not (error and ("includes" in error.reason or "there is no" in error.reason))

    def run(self, run, arguments):
        inner = Run(self.script, run.message, run.envelope, run.account, self.scripts)
        if ":append_result" in arguments:
            inner.decisions = run.decisions
        outcome = inner.finish()
        run.decisions = Decisions() if outcome.error else inner.decisions
        run.set(FLAGS, inner.get(FLAGS))
        return outcome.error is None

    def action(self, arguments):
        match = matcher(arguments)

        def test(run):
            names = []
            for action in run.outcome().actions:
                if not getattr(action, "implicit", False):
                    kind = sieve.Keep if getattr(action, "folder", "") == "INBOX" else type(action)
                    names.append(ACTION_NAMES.get(kind, kind.__name__.lower()).encode())
            names = [n for at, n in enumerate(names) if n != b"keep" or n not in names[:at]]
            if ":index" in arguments:
                names = names[arguments.number(":index") - 1 :][:1]
            return match(run, names)

        return test

    def execute(self, run, arguments):
        for action in run.outcome().actions:
            if isinstance(action, sieve.Keep | sieve.FileInto):
                folder = getattr(action, "folder", "INBOX")
                folder = re.sub(r"(?i)^inbox\.", "INBOX.", folder)
                if "//" in folder:
                    raise LeftOut("tests the store's rules for names")
                if getattr(action, "create", False):
                    self.folders[folder] = ()
                if folder not in self.folders:
                    return False
                self.stored[folder].append((self.raw, action.flags))
        self.executed = self.raw, run.envelope, run.outcome().actions
        return True

    def message(self, run, arguments, index):
        if not self.has_message(run, arguments, index):
            raise Failed("no such message")

    def has_message(self, run, arguments, index):
        if ":smtp" in arguments:
            return self.has_sent(run, index)
        stored = self.stored[arguments.string(":folder", bytes.decode)(run)]
        if index >= len(stored):
            return False
        self.raw, flags = stored[index]
        run.message = sieve.Message(self.raw)
        run.set(FLAGS, " ".join(flags).encode())
        return True

    def has_sent(self, run, index):
        if self.executed and not self.is_configured:
            self.sent, self.executed = self.send(*self.executed), None
        if index >= len(self.sent):
            return False
        self.raw, run.envelope = self.sent[index]
        run.message = sieve.Message(self.raw)
        return True
