"""Search by reading every message. It shares no code with the index.

Queries are made here as text and predicate together, so that it needs no parser either.
"""

import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime

from mailstore.mime.parse import parse

UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]+")


def words_of(text):
    if not text.isascii():
        text = re.sub(r"[\W_]+", " ", UNSPACED.sub(" 0x0 ", text.replace("\xad", "")))
        text = unicodedata.normalize("NFKD", text).casefold()
        text = "".join(c for c in text if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", text.lower())


@dataclass
class Message:
    """`row` is its summary, as the API gave it last."""

    raw: bytes
    row: dict

    def __post_init__(self):
        mail = self.mail = parse(self.raw)

        def people(addresses):
            return [f"{a.name or ''} {a.email}" for a in addresses if a]

        texts = {
            "subject": [mail.subject],
            "from": people([mail.sender]),
            "to": people(mail.to),
            "cc": people(mail.cc),
            "filename": [each.name or "" for each in mail.every_attachment()],
            "other": [mail.text, *mail.further_texts(), *people(mail.bcc + mail.reply_to)],
        }
        self.fields = {
            name: "|".join(f" {' '.join(words_of(text))} " for text in values)
            for name, values in texts.items()
        }
        self.fields[""] = "|".join(self.fields.values())
        self.unfolded = "|".join(text for values in texts.values() for text in values)


def random_query(rng, messages, tags=(), depth=2):
    """Text and predicate. Words are taken from the mail, so that most queries find something."""
    kind = rng.choice(["all", "all", "any", "not", "one", "one"]) if depth else "one"
    if kind == "one":
        return condition(rng, rng.choice(messages), tags)
    (a, first), (b, second) = (random_query(rng, messages, tags, depth - 1) for _ in range(2))
    return {
        "all": (f"({a} {b})", lambda m: first(m) and second(m)),
        "any": (f"({a} OR {b})", lambda m: first(m) or second(m)),
        "not": (f"({a} -({b}))", lambda m: first(m) and not second(m)),
    }[kind]


def condition(rng, model, tags):
    field = rng.choice(["", "", "", "subject", "from", "to", "cc", "filename"])
    source = model.fields[rng.choice([field, field, ""])]
    words = [w for w in source.replace("|", "").split() if w.isascii() and len(w) < 40]
    words = [word for word in words if word != "0x0"] or ["absent"]
    at = rng.randrange(len(words))
    operator = f"{field}:" if field else ""
    word, phrase = words[at], " ".join(words[at : at + rng.randint(2, 3)])
    start = word[: rng.randint(2, 4)]
    day, size = model.row["received_at"][:10], model.row["size"]
    midnight = datetime.fromisoformat(day).replace(tzinfo=UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    folder = rng.choice(["inbox", "archive"])
    texts = [
        (operator + word.title(), lambda m: f" {word} " in m.fields[field]),
        (f'{operator}"{phrase}"', lambda m: f" {phrase} " in m.fields[field]),
        (f"{operator}{start}*", lambda m: f" {start}" in m.fields[field]),
    ]
    if tags and (run := UNSPACED.search(model.unfolded)):
        piece = run[0][rng.randrange(len(run[0])) :][: rng.randint(1, 3)]
        texts.append((piece, lambda m: piece in m.unfolded))
    filters = [
        ("is:unread", lambda m: not m.row["seen"]),
        ("is:read", lambda m: m.row["seen"]),
        ("is:starred", lambda m: m.row["starred"]),
        ("has:attachment", lambda m: m.row["has_attachments"]),
        (f"in:{folder}", lambda m: m.row["folder"] == folder),
        (f"before:{day}", lambda m: m.row["received_at"] < midnight),
        (f"after:{day.replace('-', '/')}", lambda m: m.row["received_at"] >= midnight),
        (f"larger:{size}", lambda m: m.row["size"] > size),
        (f"smaller:{size}", lambda m: m.row["size"] < size),
        *((f"label:{name}", lambda m, id=id: id in m.row["tags"]) for name, id in tags),
    ]
    return rng.choice(texts if rng.random() < 0.7 else filters)
