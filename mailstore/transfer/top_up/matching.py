"""Which message of the account each sighting is. No message is two sightings, so copies stay apart.

A sighting is, in this order of preference:

1. what this source showed under the same UID;
2. the same content, which any source showed in a folder of the same name;
3. the same content, which this source or its kin showed somewhere that no longer has it.

*Kin* is an earlier source that is plainly this one under another name, such as last month's
Takeout, or the Maildir behind an IMAP server. This source takes over the origins that it matches.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pyroaring import BitMap

from mailstore.mail.model.origins import NO_SOURCE, Origin
from mailstore.mail.model.values import BUILT_IN, Kind
from mailstore.transfer.found import NamePath
from mailstore.transfer.top_up.history import History
from mailstore.transfer.top_up.sightings import Place, Sighting, Survey

# Most servers take UIDVALIDITY from the clock. Some count from 1, or give every folder the same.
_TELLING = 2**24
_BUILT_IN_PATHS = {(), *((each.name,) for each in BUILT_IN.values())}


class Match(NamedTuple):
    source: bytes  # whose origin it is
    origin: Origin  # as it is stored
    sighting: Sighting


class Matcher:
    def __init__(
        self,
        source: bytes,
        history: History,
        survey: Survey,
        *,
        names_folder: bool,
        in_any_folder: bool,
    ) -> None:
        """Who `names_folder` wants mail there, even if some unknown source has put it elsewhere."""
        every = history.origins
        self.source, self._in_any_folder = source, in_any_folder
        self.kin = {source} | _kin(every, survey) | (set() if names_folder else {NO_SOURCE})
        linked = {
            link.path
            for each in self.kin
            for link in history.links.get(each, ())
            if link.kind is Kind.FOLDER
        }
        self.renames = _renames(
            [o for each in self.kin for o in every.get(each, ())], survey, linked
        )
        self.settled: dict[Place, Match] = {}
        self._own = every.get(source, [])
        self._claimed = BitMap()
        self._of_kin = history.live & BitMap(
            origin.number for each in self.kin - {source, NO_SOURCE} for origin in every[each]
        )
        self._of_strangers = BitMap(
            origin.number for each in every.keys() - self.kin for origin in every[each]
        )
        self._settle_by_uid(survey.sightings.values())
        self._unclaimed: dict[bytes, list[tuple[bytes, Origin]]] = defaultdict(list)
        for each in sorted(every, key=lambda each: (each != source, each not in self.kin)):
            for origin in every[each]:
                if origin.number not in self._claimed:
                    self._unclaimed[origin.digest].append((each, origin))
        for place, sighting in survey.sightings.items():
            if place not in self.settled and (match := self._claim(sighting, anywhere=False)):
                self.settled[place] = match

    def match(self, sighting: Sighting, likely: int | None = None) -> Match | None:
        """Of one that the survey did not settle. `likely` has its bytes, and in its folder."""
        return self._claim(sighting, anywhere=False, likely=likely) or self._claim(
            sighting, anywhere=True
        )

    def unseen(self) -> BitMap:
        """The messages that this source brought, and has not shown again."""
        return BitMap(origin.number for origin in self._own) - self._claimed

    def unseen_of_kin(self) -> BitMap:
        """Kin may have been a larger part of the same mailbox, so these may not be gone."""
        return self._of_kin - self._claimed

    def is_shared(self, number: int) -> bool:
        """Whether an unrelated source has that message too, so that this one has not the say."""
        return number in self._of_strangers

    def renamed(self, source: bytes, folder: NamePath) -> NamePath:
        return self.renames.get(folder, folder) if source in self.kin else folder

    def _settle_by_uid(self, sightings: Iterable[Sighting]) -> None:
        by_uid = {
            (self.renames.get(o.folder, o.folder), o.uid_validity, o.uid): o
            for o in self._own
            if o.uid
        }
        for sighting in sightings:
            origin = by_uid.get(sighting.place[:3])
            if origin and sighting.digest in (b"", origin.digest):
                self._claimed.add(origin.number)
                self.settled[sighting.place] = Match(self.source, origin, sighting)

    def _claim(
        self, sighting: Sighting, *, anywhere: bool, likely: int | None = None
    ) -> Match | None:
        candidates = self._unclaimed.get(sighting.digest, [])
        for at, (source, origin) in enumerate(candidates):
            is_in_place = self.renamed(source, origin.folder) == sighting.place.folder
            is_known = self._in_any_folder or source in self.kin
            fits = is_known if anywhere else is_in_place or origin.number == likely
            if fits and origin.number not in self._claimed:
                self._claimed.add(origin.number)
                del candidates[at]
                return Match(source, origin, sighting)
        return None


def _kin(every: Mapping[bytes, Sequence[Origin]], survey: Survey) -> set[bytes]:
    """The sources of which this one has at least half the mail, and some in the same place."""
    in_place = {(place.folder, each.digest) for place, each in survey.sightings.items()}
    digests = {digest for _, digest in in_place}
    return {
        source
        for source, origins in every.items()
        if 2 * sum(origin.digest in digests for origin in origins) >= len(origins)
        and any((origin.folder, origin.digest) in in_place for origin in origins)
    }


def _renames(
    origins: Sequence[Origin], survey: Survey, linked: set[NamePath]
) -> dict[NamePath, NamePath]:
    """A folder has gone, and a new one has its UIDVALIDITY or most of its mail."""
    had = Counter((origin.folder, origin.uid_validity) for origin in origins)
    has = survey.numberings | {(folder, 0) for folder in survey.folders}
    gone = {each for each in had.keys() - has if each[0] not in _BUILT_IN_PATHS}
    if not gone:
        return {}
    taken = (linked - {folder for folder, _ in gone}) | _BUILT_IN_PATHS
    new = {each for each in has - had.keys() if each[0] not in taken}
    holders: dict[bytes, set[NamePath]] = defaultdict(set)
    for place, sighting in survey.sightings.items():
        if place[:2] in new:
            holders[sighting.digest].add(place.folder)
    votes = Counter(
        (old, folder)
        for origin in origins
        if (old := (origin.folder, origin.uid_validity)) in gone
        for folder in holders.get(origin.digest, ())
    )
    by_content = [(old[0], to) for (old, to), count in votes.most_common() if 2 * count > had[old]]
    renames: dict[NamePath, NamePath] = {}
    for folder, to in (*_by_uid_validity(gone, new), *by_content):
        if folder not in renames and to not in renames.values():
            renames[folder] = to
    return {folder: to for folder, to in renames.items() if folder != to}


def _by_uid_validity(
    gone: set[tuple[NamePath, int]], new: set[tuple[NamePath, int]]
) -> Iterator[tuple[NamePath, NamePath]]:
    uses = Counter(uid_validity for _, uid_validity in (*gone, *new))
    named = {uid_validity: folder for folder, uid_validity in new}
    for folder, uid_validity in sorted(gone):
        if uid_validity >= _TELLING and uid_validity in named and uses[uid_validity] == 2:
            yield folder, named[uid_validity]
