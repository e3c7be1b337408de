"""How folders are named outside: a path as one string, and other words for the built-in ones."""

import re
import unicodedata

from mailstore.mail.model.folders import Path
from mailstore.mail.model.values import ARCHIVE, BUILT_IN, DRAFTS, INBOX, SENT, SPAM, TRASH

SEPARATOR = "/"

# A slash inside a name is shown as a division slash, which looks the same. So that both can be
# told apart, the escape signs before either are doubled, and a true division slash gets one more.
_DIVISION, _ESCAPE = "\N{DIVISION SLASH}", "\N{SYMBOL FOR ESCAPE}"
_SLASH = re.compile(f"(?<!{_ESCAPE})({_ESCAPE}*+)([/{_DIVISION}])")

SPECIAL_USES = {  # RFC 6154
    SENT: r"\Sent",
    DRAFTS: r"\Drafts",
    ARCHIVE: r"\Archive",
    SPAM: r"\Junk",
    TRASH: r"\Trash",
}

# The best come first. Last are words that people also pick for folders of their own.
_OTHER_NAMES = {
    INBOX: "posteingang, boîte de réception, bandeja de entrada, recibidos, posta in arrivo, "
    "caixa de entrada, postvak in, inkorg, inkorgen, odebrane, входящие, 受信トレイ, 收件箱",
    SENT: "sent items, sent mail, sent messages, sent-mail, sentmail, gesendet, gesendete objekte, "
    "gesendete elemente, envoyés, messages envoyés, éléments envoyés, enviados, enviado, "
    "elementos enviados, itens enviados, posta inviata, inviati, verzonden, verzonden items, "
    "skickat, wysłane, отправленные, 送信済み, 送信済みメール, 已发送, 已发邮件",
    DRAFTS: "entwürfe, brouillons, borradores, bozze, rascunhos, "
    "concepten, utkast, wersje robocze, черновики, 下書き, 草稿, 草稿箱, draft, entwurf, brouillon",
    ARCHIVE: "archives, archived, all mail, archiv, archiviert, alle nachrichten, archivés, "
    "tous les messages, archivo, archivados, archivio, archiviati, arquivo, arquivadas, archief, "
    "gearchiveerd, arkiv, archiwum, архив, アーカイブ, アーカイブ済み, 归档, 已归档",
    SPAM: "junk, junk mail, junk e-mail, junk email, junk-e-mail, bulk mail, spamverdacht, "
    "courrier indésirable, indésirables, correo no deseado, posta indesiderata, lixo eletrônico, "
    "ongewenste e-mail, skräppost, спам, 迷惑メール, 垃圾邮件",
    TRASH: "deleted items, deleted messages, papierkorb, gelöschte objekte, "
    "gelöschte elemente, corbeille, éléments supprimés, papelera, elementos eliminados, cestino, "
    "lixeira, itens excluídos, prullenbak, verwijderde items, papperskorg, papperskorgen, kosz, "
    "корзина, удаленные, ゴミ箱, 已删除, 已删除邮件, bin, deleted",
}
BUILT_IN_NAMES = {
    other: BUILT_IN[number].name
    for number, others in _OTHER_NAMES.items()
    for other in (BUILT_IN[number].name.casefold(), *others.casefold().split(", "))
}


def name_of(path: Path) -> str:
    top = "INBOX" if _is_inbox(path[0]) else path[0]
    return SEPARATOR.join(_SLASH.sub(_escaped, name) for name in (top, *path[1:]))


def path_of(name: str) -> Path:
    """A separator at the end only says that folders will go inside (RFC 9051 section 6.3.4)."""
    top, *rest = (_SLASH.sub(_unescaped, n) for n in name.removesuffix(SEPARATOR).split(SEPARATOR))
    return (BUILT_IN[INBOX].name if _is_inbox(top) else top, *rest)


def built_in(name: str) -> str | None:
    """The built-in folder that another program means by `name`."""
    return BUILT_IN_NAMES.get(unicodedata.normalize("NFC", name).casefold().strip())


def _is_inbox(name: str) -> bool:
    return name.lower() == "inbox"


def _escaped(found: re.Match[str]) -> str:
    return _ESCAPE * (2 * len(found[1]) + (found[2] == _DIVISION)) + _DIVISION


def _unescaped(found: re.Match[str]) -> str:
    escapes, is_division = divmod(len(found[1]), 2)
    return _ESCAPE * escapes + (_DIVISION if is_division else "/")
