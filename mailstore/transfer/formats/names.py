"""What mail programs call the built-in folders, and how they spell names on disk."""

import unicodedata
from collections.abc import Callable

from mailstore.transfer.found import NamePath

INBOX, SENT, DRAFTS, ARCHIVE, SPAM, TRASH = "Inbox", "Sent", "Drafts", "Archive", "Spam", "Trash"

# Whether a source's folder or label, whose name fits a built-in folder, becomes that folder.
Choose = Callable[[NamePath, str], bool]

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
_BUILT_IN = {
    other: name
    for name, others in _OTHER_NAMES.items()
    for other in (name.casefold(), *others.casefold().split(", "))
}
_ORDER = {name: place for place, name in enumerate(_BUILT_IN)}
# Gmail keeps its own folders under these, and some servers keep every folder under the inbox.
_GMAIL = ("[gmail]", "[google mail]")
_PREFIXES = (*_GMAIL, "inbox")


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def built_in(name: str) -> str | None:
    """The built-in folder that another program means by `name`."""
    return _BUILT_IN.get(fold(name).strip())


def rank(source: NamePath) -> tuple[bool, bool, bool, int, NamePath]:
    """Sorts the folders that fit one built-in folder, the best first."""
    name = fold(source[-1]).strip()
    is_exact = name == fold(_BUILT_IN[name])
    is_same = is_exact and len(source) == 1  # it could not stand beside the built-in folder
    return not is_same, fold(source[0]) not in _GMAIL, not is_exact, _ORDER[name], source


def usual(path: NamePath, choose: Choose) -> NamePath:
    """Another program's folder as it is known here."""
    # macOS stores names decomposed.
    path = tuple(unicodedata.normalize("NFC", name) for name in path if name.strip())
    for depth in (2, 1) if len(path) > 1 and fold(path[0]) in _PREFIXES else (1,):
        if path and (name := built_in(path[depth - 1])) and choose(path[:depth], name):
            return (name, *path[depth:])
    return path


class Spellings:
    """A mailbox would take `Work` and `work` for one folder, so the second gets a number."""

    def __init__(self) -> None:
        self._known: dict[tuple[NamePath, str], dict[str, int]] = {}

    def distinct(self, path: NamePath) -> NamePath:
        done: NamePath = ()
        for name in filter(str.strip, path):
            known = self._known.setdefault((tuple(map(fold, done)), fold(name)), {})
            number = known.setdefault(unicodedata.normalize("NFC", name), len(known) + 1)
            is_special = built_in(name) or fold(name) in _GMAIL
            done += (name if number == 1 or is_special else f"{name} ({number})",)
        return done
