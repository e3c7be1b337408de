"""Where a source has each of its messages. This runs in the process that reads."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field, replace
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from mailstore.transfer.allowed import allowed_marks, allowed_path
from mailstore.transfer.found import (
    Choice,
    Collections,
    Found,
    Listing,
    Marks,
    NamePath,
    Notice,
    Numbering,
    Position,
    Skipped,
    Source,
)

# Where mail programs write a message's marks into it, and then how long it has become.
_CHANGING_HEADERS = re.compile(
    rb"\n(?i:(?:x-)?status|x-(?:gmail-labels|keywords|mozilla-(?:status2?|keys)|uid|imapbase)"
    rb"|content-length):.*(?:\n[ \t].*)*"
)
_PIECE = 2**16  # so that a large message is not held twice
_UIDL = re.compile(r"[!-~]{1,70}")  # RFC 1939 section 7


class Place(NamedTuple):
    """What tells a message from all others of its source."""

    folder: NamePath  # none if the source has only labels
    uid_validity: int
    uid: int
    digest: bytes = b""  # unless it has a UID and must be fetched
    copy: int = 0  # how many like it came before, unless it has a UID


class Sighting(NamedTuple):
    place: Place
    marks: Marks
    digest: bytes  # none if it was not fetched
    uidl: str = ""


class Wanted(NamedTuple):
    sighting: Sighting
    found: Found


class Gap:
    """The source could not show all of its mail."""


Seen = Wanted | Sighting | Gap | Numbering | Collections | Choice | Skipped | Notice | Position


@dataclass(slots=True)
class Survey:
    sightings: dict[Place, Sighting] = field(default_factory=dict)
    folders: set[NamePath] = field(default_factory=set)
    numberings: set[tuple[NamePath, int]] = field(default_factory=set)
    is_whole: bool = True


def digest_of(raw: bytes) -> bytes:
    """The same for a message whatever its line endings, and whatever marks are written in it."""
    header, blank, body = raw[:_PIECE].replace(b"\r", b"").partition(b"\n\n")
    digest = sha256(_CHANGING_HEADERS.sub(b"", b"\n" + header) + blank + body)
    for start in range(_PIECE, len(raw), _PIECE):
        digest.update(raw[start : start + _PIECE].replace(b"\r", b""))
    return digest.digest()[:16]


def survey(
    source: Source,
    default: NamePath,
    had_mail: Set[NamePath],
    numbered: Set[tuple[NamePath, int]],
    most: int | None = None,
) -> Survey:
    """Fetches only where UIDs cannot tell: in folders that `had_mail`, but not so `numbered`."""
    done = Survey()

    def is_wanted(place: Place) -> bool:
        return place.folder in had_mail and place[:2] not in numbered

    for seen in sight(source, default, is_wanted):
        if most is not None and len(done.sightings) + len(done.folders) >= most:
            done.is_whole = False
            break
        match seen.sighting if isinstance(seen, Wanted) else seen:
            case Sighting(place) as sighting:
                twin = done.sightings.get(place)
                done.sightings[place] = _united(twin, sighting) if twin else sighting
                done.folders.add(sighting.marks.folder)
            case Numbering(path, uid_validity):
                done.numberings.add((path, uid_validity))
                done.folders.add(path)
            case Collections(folders):
                done.folders.update(map(allowed_path, folders))
            case Gap():
                done.is_whole = False
    return done


def unsettled(source: Source, default: NamePath, settled: Set[Place]) -> Iterator[Seen]:
    return sight(source, default, lambda place: place not in settled)


def sight(source: Source, default: NamePath, is_wanted: Callable[[Place], bool]) -> Iterator[Seen]:
    """Each message as `Wanted` or as a bare `Sighting`, after the `Numbering` of its folder."""
    copies = Counter[int]()
    told: set[Numbering] = set()
    for item in source():
        numbering = item if isinstance(item, Numbering) else getattr(item, "numbering", None)
        if numbering and (numbering := _allowed(numbering, default)) not in told:
            told.add(numbering)
            yield numbering
        match item:
            case Found():
                sighting = _of_found(item, numbering, default, copies)
                yield Wanted(sighting, item) if is_wanted(sighting.place) else sighting
            case Listing():
                yield from _of_listing(item, default, is_wanted)
            case Skipped():
                yield from (item, Gap())
            case Collections() | Choice() | Notice() | Position():
                yield item


def _of_found(
    found: Found, numbering: Numbering | None, default: NamePath, copies: Counter[int]
) -> Sighting:
    marks, digest = allowed_marks(found.marks, default)[0], digest_of(found.raw)
    if numbering and found.uid:
        place = Place(numbering.path, numbering.uid_validity, found.uid, digest)
    else:
        folder = () if found.is_labelled else marks.folder
        copies[key := hash((found.container, folder, digest))] += 1
        place = Place(folder, 0, 0, digest, copies[key] - 1)
    return Sighting(place, marks, digest, _valid(found.uidl))


def _of_listing(
    listing: Listing, default: NamePath, is_wanted: Callable[[Place], bool]
) -> Iterator[Seen]:
    numbering, wanted = _allowed(listing.numbering, default), {}
    for listed in listing.messages:
        place = Place(numbering.path, numbering.uid_validity, listed.uid)
        sighting = Sighting(
            place, allowed_marks(listed.marks, default)[0], b"", _valid(listed.uidl)
        )
        if is_wanted(place):
            wanted[listed.uid] = (sighting, listed)
        else:
            yield sighting
    for fetched in listing.fetch(sorted(wanted)) if wanted else ():
        if isinstance(fetched, Skipped | Position):
            yield fetched
        elif fetched[0] in wanted:
            raw, (sighting, listed) = fetched[1], wanted.pop(fetched[0])
            found = Found(raw, listed.marks, listed.received_at)
            yield Wanted(sighting._replace(digest=digest_of(raw)), found)


@lru_cache(16)
def _allowed(numbering: Numbering, default: NamePath) -> Numbering:
    return replace(numbering, path=allowed_path(numbering.path) or default)


def _valid(uidl: str) -> str:
    return uidl if uidl and _UIDL.fullmatch(uidl) else ""


def _united(first: Sighting, second: Sighting) -> Sighting:
    """One message in two files of a source, as in a Takeout by label, has the marks of both."""
    one, other = first.marks, second.marks
    marks = replace(
        one,
        tags=tuple(dict.fromkeys(one.tags + other.tags)),
        seen=one.seen or other.seen,
        starred=one.starred or other.starred,
        answered=one.answered or other.answered,
        draft=one.draft or other.draft,
        keywords=tuple(dict.fromkeys(one.keywords + other.keywords)),
    )
    return first._replace(marks=marks)
