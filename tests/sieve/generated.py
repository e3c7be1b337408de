"""Random scripts whose keys are cut from a given message, so that many of their tests hold."""

import re

REQUIRE = """require ["fileinto", "envelope", "encoded-character", "body", "variables",
    "relational", "comparator-i;ascii-numeric", "subaddress", "imap4flags", "copy", "mailbox",
    "date", "index", "regex", "reject", "vacation", "vacation-seconds", "duplicate"];
"""
SENDER, RECIPIENT = "List-Owner+bounces@lists.example.org", "ann+shop@example.com"
FIELDS = ["Subject", "from", "TO", "Received", "List-Id", "X-Mailer", "X-Priority", "Message-ID"]
ADDRESS_FIELDS = ["From", "to", "Cc", "Sender", "Reply-To"]
ADDRESS_PARTS = ["", ":all", ":localpart", ":domain", ":user", ":detail"]
DATE_PARTS = "year month day date julian hour minute second time iso8601 std11 zone weekday"
RELATIONS = ["gt", "ge", "lt", "le", "eq", "ne"]
FLAGS = ["\\Seen", "\\flagged", "$Label1", "work Later", "\\Answered work"]
MODIFIERS = ["", ":lower", ":upper", ":upperfirst :lower", ":length", ":quotewildcard"]
NUMERIC = ':comparator "i;ascii-numeric"'


def quote(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


class Writer:
    def __init__(self, random, raw):
        self.random, self.pick = random, random.choice
        header, _, self.body = raw.decode("latin-1").partition("\r\n\r\n")
        self.header = re.sub(r"\r\n[ \t]", " ", header)
        self.folders = 0

    def script(self):
        rules = [self.rule(depth=0) for _ in range(12)]
        ending = self.pick(
            [
                *[""] * 4,
                "keep;",
                "if not duplicate { keep; }",  # a second one would make sieve-test fail
                "discard;",
                f"keep :flags {quote(self.pick(FLAGS))};",
                'redirect "Bob <bob@example.net>"; redirect :copy "bob@EXAMPLE.net";',
                'redirect :copy "bob@example.net";',
                f'vacation :days {self.random.randint(1, 30)} :subject "Away" "Back soon.";',
            ]
        )
        if self.random.random() < 0.05:
            rules, ending = [f'if {self.test(0)} {{ reject "No."; }}'], ""
        return REQUIRE + "\n".join([*rules, ending])

    def rule(self, depth):
        rule = f"if {self.test(0)} {{ {self.block(depth)} }}"
        if self.random.random() < 0.3:
            rule += f" elsif {self.test(0)} {{ {self.block(depth)} }}"
        if self.random.random() < 0.2:
            rule += f" else {{ {self.block(depth)} }}"
        return rule

    def block(self, depth):
        self.folders += 1
        tags = self.pick(["", *[":copy"] * 6, ":copy :create", ':copy :flags "${v} x"'])
        tags = tags.replace("${v}", self.pick(["a", "b"]))
        filing = f'fileinto {tags} "f{self.folders}";'
        choice = self.random.random()
        if choice < 0.25:
            command = self.pick(["addflag", "addflag", "setflag", "removeflag"])
            return f"{command} {quote(self.pick(FLAGS))}; {filing}"
        if choice < 0.6:
            # What a pattern caught shows in the folder's name, if it is fit for one.
            return (
                f'set {self.pick(MODIFIERS)} "v" "${{1}}-${{2}}"; {filing} '
                f'if string :regex "${{v}}" "^[ -~]{{1,60}}$" '
                f'{{ fileinto :copy "v{self.folders} ${{v}}."; }}'
            )
        if choice < 0.7 and depth == 0:
            return f"{filing} {self.rule(depth + 1)}"
        return f"{filing} stop;" if choice > 0.99 else filing

    def test(self, depth):
        choice = self.random.random()
        if depth < 2 and choice < 0.1:
            return f"not {self.test(depth + 1)}"
        if depth < 2 and choice < 0.2:
            tests = f"{self.test(depth + 1)}, {self.test(depth + 1)}"
            return f"{self.pick(['allof', 'anyof'])} ({tests})"
        kinds = [self.field, self.field, self.address, self.address, self.text, self.date]
        return self.pick([*kinds, self.other])()

    def value(self, name):
        values = re.findall(rf"(?im)^{name}:[ \t]*(.*?)[ \t]*\r?$", self.header)
        return self.pick(values) if values else "absent"

    def index(self, match):
        """Dovecot 2.3 counts the last field as none when it is chosen by its index."""
        if ":count" in match:
            return ""
        return self.pick([*[""] * 6, ":index 1", ":index 2", ":index 1 :last", ":index 3 :last"])

    def field(self):
        names = self.random.sample(FIELDS, self.pick([1, 1, 2]))
        match, keys = self.match(self.value(names[0]))
        return f"header {self.index(match)} {match} [{', '.join(map(quote, names))}] {keys}"

    def address(self):
        part, name = self.pick(ADDRESS_PARTS), self.pick(ADDRESS_FIELDS)
        test, value = "address", self.value(name)
        if self.random.random() < 0.2:
            test, (name, value) = "envelope", self.pick([("from", SENDER), ("to", RECIPIENT)])
        address = self.pick(re.findall(r"[\w.+-]+@[\w.-]+", value) or ["no@body"])
        local, _, domain = address.partition("@")
        user, _, detail = local.partition("+")
        pieces = {":localpart": local, ":domain": domain, ":user": user, ":detail": detail}
        match, keys = self.match(pieces.get(part, address))
        index = self.index(match) if test == "address" else ""
        return f'{test} {index} {part} {match} "{name}" {keys}'

    def text(self):
        """`:text` gets single words: each server lays out the text of HTML in its own way."""
        transform = self.pick([":raw", ':content "text"', ':content ["text/plain", "image"]', ""])
        if not transform and re.search(r"(?i)text/html", self.header + self.body):
            transform = ':content "text/html"'
        word = self.pick(re.findall(r"[A-Za-z]{4,20}", self.body) or ["nothing"])
        match, key = self.pick([(":contains", word), (":matches", f"*{word}*e*"), (":regex", word)])
        return f"body {transform} {match} {quote(key)}"

    def date(self):
        zone = self.pick([":originalzone", ':zone "+0000"', ':zone "-0930"', ':zone "+1300"'])
        name, part = self.pick(["date", "received"]), self.pick(DATE_PARTS.split())
        match, key = self.pick([(":matches", "*"), (':value "ge"', "15"), (":contains", "2")])
        # Dovecot 2.3 ignores an index that stands before a zone.
        return f'date {zone} {self.index(match)} {match} "{name}" "{part}" "{key}"'

    def other(self):
        return self.pick(
            [
                f"size {self.pick([':over', ':under'])} {self.random.randint(1, 9)}K",
                f'exists ["{self.pick(FIELDS)}", "{self.pick(ADDRESS_FIELDS)}"]',
                f"hasflag {quote(self.pick(FLAGS))}",
                f'hasflag :count "ge" {NUMERIC} "2"',
                'string :contains "${v}" "${hex:65}"',
                f'header :value "{self.pick(RELATIONS)}" {NUMERIC} "X-Priority" "3"',
                'mailboxexists "INBOX"',
                'mailboxexists "Nowhere"',
            ]
        )

    def match(self, value):
        value = re.match(r"[ -~]*", value)[0].replace("${", "")[:200]
        value = self.pick([value, value, value.swapcase()])
        start = self.random.randint(0, len(value))
        piece = value[start : start + self.random.randint(1, 8)]
        comparator = self.pick(["", "", ':comparator "i;octet"'])
        wild = re.sub(r"[*?\\]", r"\\\g<0>", piece)
        exact = re.sub(r"[][\\(){}|*+?.^$]", r"\\\g<0>", piece)
        relation = self.pick(RELATIONS)
        # No pattern ends in "?*", on which Dovecot 2.3 can abort.
        match, key = self.pick(
            [
                (f"{comparator} :is", value),
                (f"{comparator} :contains", piece),
                (f"{comparator} :matches", self.pick(["*{}*", "?*{}e*", "*e?{}", "{}*", "*{}"])),
                (f"{comparator} :matches", self.pick(["*.*", "*@*.???", "* *", "??*e*"])),
                (f"{comparator} :regex", self.pick(["({})(.?)", "^(.*){}", "([a-z]+){}|^$"])),
                (f"{comparator} :regex", self.pick(["([[:digit:]]+)[^0-9](.)", "^(re|fwd?): "])),
                (f':comparator "i;octet" :value "{relation}"', value),
                (f'{NUMERIC} :count "{relation}"', str(self.random.randint(0, 4))),
            ]
        )
        if "{}" in key and match.endswith((":regex", ":matches")):
            key = key.replace("{}", exact if match.endswith(":regex") else wild)
        return match, self.pick([quote(key), f'["77", {quote(key)}]'])
