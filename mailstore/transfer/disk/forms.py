"""What the start of a file, and where that cannot tell its name, say about its form."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from mailstore.transfer.disk.compression import without_suffix

SNIFF_BYTES = 2**16
_ANY_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*[A-Za-z][\w.-]* ?:")
_MAIL_HEADER = re.compile(
    rb"(?:\A(?:\xef\xbb\xbf)?|[\r\n])(?:from|to|cc|subject|date|received|return-path|message-id"
    rb"|delivered-to|mime-version|content-type) ?:",
    re.IGNORECASE,
)
_BLANK_LINE = re.compile(rb"\n\r?\n")

# What mail programs and operating systems leave beside mail.
LITTER = re.compile(
    r"\._.*|\.ds_store|\.localized|\.directory|thumbs\.db|desktop\.ini|.*:zone\.identifier"
    r"|\.git(attributes|ignore|keep)"
    r"|.*\.msf|popstate\.dat|msgfilterrules\.dat|(filter|junk)log\.html|feed(s|items)\.json"
    r"|table_of_contents|info\.plist|\.mboxcache\.plist|archive_browser\.html"
    r"|dovecot[.-].*|\.?subscriptions|maildirfolder|maildirsize|courier(imap|pop3).*"
    r"|\.uidvalidity|\.mbsyncstate.*|\.mh_sequences|\.size|\.type"
    r"|.*\.(cmeta|ev-summary|ibex\.index(\.data)?)",
    re.IGNORECASE,
)
LITTER_DIRECTORIES = frozenset(
    {".git", ".notmuch", ".imap", ".Spotlight-V100", ".fseventsd", "courierimapkeywords"}
)

_ARMOUR = rb"-----BEGIN (PGP MESSAGE|AGE ENCRYPTED FILE)-----|age-encryption\.org/"
_BINARY = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_NOT_READ = {
    rb"7z\xbc\xaf|Rar!|\x04\x22\x4d\x18": "is packed in a form that is not read; unpack it first",
    rb"CRYPTED\x03\x07": "is encrypted by Dovecot; decrypt it with `doveadm fs get` first",
    _ARMOUR: "is encrypted; decrypt it first",
    rb"\xff\xfe.\0|\xfe\xff\0": "is UTF-16 text, which mail never is; save it as UTF-8",
    rb"From [^\n]*\r[^\n]": "is an mbox whose lines end in CR alone; convert them to LF",
}


def is_takeout_setting(path: Sequence[str]) -> bool:
    """Filters, signatures and the like. Their names are in the language of the account."""
    in_takeout = (re.fullmatch(r"(?i)takeout([ -].*)?|user settings", name) for name in path[:-1])
    return path[-1].lower().endswith(".json") and any(in_takeout)


def why_not_mail(start: bytes) -> str:
    reasons = (reason for magic, reason in _NOT_READ.items() if re.match(magic, start))
    return next(reasons, "is not mail")


def is_opaque(start: bytes) -> bool:
    """Whether a file would show as a blank message: it has no header, and is not plain text."""
    if re.match(_ARMOUR, start):
        return True
    return bool(_BINARY.search(start, 0, 1024)) and not has_mail_header(start)


def has_mail_header(start: bytes) -> bool:
    blank = _BLANK_LINE.search(start)
    return bool(_MAIL_HEADER.search(start, 0, blank.start() if blank else len(start)))


def is_message(start: bytes, name: str) -> bool:
    """A note can start with `Todo:`, so one of mail's own headers must be there too."""
    start = start.lstrip()
    signs = (
        _ANY_HEADER.match(start),
        has_mail_header(start),
        without_suffix(name).lower().endswith((".eml", ".emlx")),
    )
    return sum(map(bool, signs)) >= 2


def named_mbox(name: str) -> bool:
    return f".{without_suffix(name)}".lower().endswith((".mbox", ".mbx", ".mbs"))


def is_saved_message(name: str, envelope: bytes) -> bool:
    """Whether a file with one envelope is a message saved with it, rather than an mbox of one.

    The content cannot tell, and it matters: a message is not unescaped, and names no folder.
    """
    name = without_suffix(name).lower()
    if name.endswith(".eml"):
        return True
    if named_mbox(name) or re.match(rb"(-|mailstore|\d+@xxx)(\s|$)", envelope):
        return False
    return bool(PurePath(name).suffix) or name.isdigit()
