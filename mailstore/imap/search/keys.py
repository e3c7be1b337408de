"""Reading search keys (RFC 9051 section 6.4.4, RFC 5032, RFC 7162 section 3.1.5)."""

import time
from datetime import date

from mailstore.imap.state.session import Session
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.limits import MAX_SEARCH_KEYS, SEARCH_STRING_BYTES
from mailstore.imap.syntax.status import Bad, No
from mailstore.mail.model.criteria import (
    EVERYTHING,
    NOTHING,
    AllOf,
    Among,
    AnyOf,
    Between,
    BodyHolds,
    Criteria,
    FieldHolds,
    HasKeyword,
    Marked,
    Not,
)
from mailstore.mime import charsets
from mailstore.service import folders

UTF_8 = "UTF-8"

_DAY = 86_400
_EPOCH = date(1970, 1, 1)
_MARKS = {
    "ANSWERED": Marked("answered"),
    "DELETED": Marked("deleted"),
    "DRAFT": Marked("draft"),
    "FLAGGED": Marked("starred"),
    "SEEN": Marked("seen"),
}
_WITHOUT_ARGUMENTS: dict[str, Criteria] = {
    "ALL": EVERYTHING,
    **_MARKS,
    **{f"UN{name}": Not(marked) for name, marked in _MARKS.items()},
}


def read_charset(command: Command) -> str:
    label = command.astring().decode("latin-1").upper()
    if not charsets.is_known(label):
        raise No("That character set is not known.", f"BADCHARSET (US-ASCII {UTF_8})")
    return label


class KeyReader:
    """Reads the keys of one command. Sets of messages become UIDs, as the client knows them."""

    def __init__(self, session: Session, command: Command, charset: str) -> None:
        self.has_modseq = False
        self._session, self._command, self._charset = session, command, charset
        self._count = 0
        self._keywords: dict[str, int] | None = None

    async def keys(self) -> Criteria:
        parts = [await self._key()]
        while self._command.takes(b" "):
            parts.append(await self._key())
        return AllOf(tuple(parts))

    async def _key(self) -> Criteria:
        command = self._command
        with command.nested():
            if command.takes(b"("):
                criteria = await self.keys()
                command.expect(b")")
                return criteria
            if command.takes(b"NOT "):
                return Not(await self._key())
            if command.takes_word("OR"):
                return await self._alternatives()
        self._count += 1
        if self._count > MAX_SEARCH_KEYS:
            raise Bad(f"A search may have {MAX_SEARCH_KEYS} keys.", "LIMIT")
        if command.at_sequence_set:
            return self._messages(by_uid=False)
        return await self._named(command.word())

    async def _alternatives(self) -> Criteria:
        """Apps chain hundreds of ORs, in either direction. A chain counts as one level."""
        parts, wanted = list[Criteria](), 2
        while len(parts) < wanted:
            if self._command.space().takes_word("OR"):
                wanted += 1
            else:
                parts.append(await self._key())
        return AnyOf(tuple(parts))

    async def _named(self, name: str) -> Criteria:
        command, recent = self._command, self._session.selected.recent
        match name:
            case _ if name in _WITHOUT_ARGUMENTS:
                return _WITHOUT_ARGUMENTS[name]
            case "RECENT":
                return Among(recent)
            case "NEW":
                return AllOf((Among(recent), _WITHOUT_ARGUMENTS["UNSEEN"]))
            case "OLD":
                return Not(Among(recent))
            case "UID":
                command.space()
                return self._messages(by_uid=True)
            case "KEYWORD":
                return await self._keyword()
            case "UNKEYWORD":
                return Not(await self._keyword())
            case "FROM" | "TO" | "CC" | "BCC" | "SUBJECT":
                return FieldHolds(name.lower(), self._text())
            case "HEADER":
                return FieldHolds(command.space().astring().lower().decode("latin-1"), self._text())
            case "BODY" | "TEXT":
                return BodyHolds(self._text(), or_header=name == "TEXT")
            case "LARGER":
                return Between("crlf_size", least=command.space().number64() + 1)
            case "SMALLER":
                return Between("crlf_size", most=command.space().number64() - 1)
            case "BEFORE" | "ON" | "SINCE":
                return _received(name, command.space().date())
            case "SENTBEFORE" | "SENTON" | "SENTSINCE":
                return _sent(name, command.space().date())
            case "OLDER":
                return Between("received_at", most=int(time.time()) - command.space().number(1))
            case "YOUNGER":
                return Between("received_at", least=int(time.time()) - command.space().number(1))
            case "MODSEQ":
                return self._modseq()
        raise Bad(f"There is no search key {name}.")

    def _messages(self, *, by_uid: bool) -> Criteria:
        wanted = self._command.sequence_set()
        return Among(self._session.selected.resolve(wanted, by_uid=by_uid, strict=False))

    async def _keyword(self) -> Criteria:
        keyword = self._command.space().atom().lower()
        if self._keywords is None:
            tree = await folders.tree(self._session.selected.access)
            self._keywords = {name.lower(): number for number, name in tree.keywords.items()}
        return HasKeyword(self._keywords[keyword]) if keyword in self._keywords else NOTHING

    def _modseq(self) -> Criteria:
        """A flag has no modseq of its own, so one that is named is passed over, as is allowed."""
        command = self._command.space()
        if command.sees(b'"'):
            entry, kind = command.string(), command.space().word()
            if not entry.lower().startswith(b"/flags/") or kind not in ("PRIV", "SHARED", "ALL"):
                raise Bad('An entry looks like "/flags/$Forwarded" ALL.')
            command.space()
        self.has_modseq = True
        return Between("modseq", least=command.number64())

    def _text(self) -> str:
        data = self._command.space().astring()
        if len(data) > SEARCH_STRING_BYTES:
            raise Bad(f"A search string may have {SEARCH_STRING_BYTES} bytes.", "LIMIT")
        if self._charset != UTF_8:
            return charsets.decode(data, self._charset)
        try:
            return data.decode()
        except UnicodeDecodeError:
            raise Bad("A search string is not UTF-8.") from None


def _received(name: str, day: date) -> Criteria:
    """By the day in UTC, which is the zone that INTERNALDATE is given in."""
    midnight = (day - _EPOCH).days * _DAY
    if name == "BEFORE":
        return Between("received_at", most=midnight - 1)
    return Between("received_at", midnight, midnight + _DAY - 1 if name == "ON" else None)


def _sent(name: str, day: date) -> Criteria:
    if name == "SENTBEFORE":
        return Between("sent_day", 1, day.toordinal() - 1)
    return Between("sent_day", day.toordinal(), day.toordinal() if name == "SENTON" else None)
