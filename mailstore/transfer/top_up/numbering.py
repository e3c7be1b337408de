"""The folders of one import that keep their source's UIDs. `kept_uids` has the rules."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from pyroaring import BitMap

from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.values import Kind, MessageState
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import app_names, kept_uids
from mailstore.mail.writes.kept_uids import Refusal
from mailstore.mail.writes.steps import in_steps
from mailstore.transfer.allowed import allowed_path
from mailstore.transfer.collections import Numbers
from mailstore.transfer.found import Choice, NamePath, Notice, Numbering
from mailstore.transfer.top_up.sightings import Place

K = TypeVar("K")

_REASONS = {
    Refusal.HAS_MAIL: "it already holds mail under other UIDs",
    Refusal.WAS_USED: "that UIDVALIDITY has been used for other mail here",
    Refusal.TOO_HIGH: "the source's numbers leave no room for more",
}


class Numberings:
    def __init__(
        self,
        store: AccountStore,
        numbers: Numbers,
        places: Mapping[int, Place],
        on_notice: Callable[[Notice], None],
    ) -> None:
        """`places` says where the source has the messages that the account has too."""
        self._store, self._numbers, self._places = store, numbers, places
        self._on_notice = on_notice
        self._targets: dict[tuple[NamePath, int], int] = {}  # by path and UIDVALIDITY
        self._kept: dict[int, Numbering] = {}  # by folder
        self._app_names: dict[NamePath, str] = {}

    def note(self, choice: Choice) -> None:
        if choice.lost_to is None and (name := allowed_path(choice.source[-1:])):
            self._app_names[choice.built_in,] = name[0]

    def is_renumbered(self, place: Place, state: MessageState) -> bool:
        """Whether a message is in the folder of its place, but not as apps knew it there."""
        if self._targets.get(place[:2]) != state.folder:
            return False
        kept = self._kept.get(state.folder)
        return not kept or (kept.uid_validity, state.uid) != (place.uid_validity, place.uid)

    async def open(self, numberings: Sequence[Numbering]) -> int:
        """Gives the number of messages here that had to give up their UIDs."""
        of_folders = [each for each in numberings if each.is_folder and each.uid_validity]
        await self._numbers.ensure_listed(Kind.FOLDER, [each.path for each in of_folders])
        opened: dict[int, Numbering] = {}
        for each in of_folders:
            if folder := self._numbers.find(Kind.FOLDER, each.path):
                self._targets[each.path, each.uid_validity] = folder
                first = opened.get(folder) or self._kept.get(folder) or each
                if (first.path, first.uid_validity) != (each.path, each.uid_validity):
                    self._refuse(each, Refusal.HAS_MAIL)
                elif each.uid_next >= first.uid_next:
                    opened[folder] = each
        vacated = 0
        async for outcomes, _ in in_steps(self._store, BitMap(opened), partial(self._open, opened)):
            for folder, outcome in outcomes.items():
                if isinstance(outcome, Refusal):
                    self._refuse(opened[folder], outcome)
                else:
                    self._kept[folder] = opened[folder]
                    vacated += await self._vacate(folder, outcome)
        return vacated

    async def take(self, plan: Plan, filed: Mapping[K, tuple[Place, int]]) -> dict[K, int]:
        """The UIDs of those messages, each with its place and its folder, that can keep theirs."""
        asked: dict[tuple[int, int], dict[int, K]] = defaultdict(dict)
        for key, (place, folder) in filed.items():
            if self._targets.get(place[:2]) == folder:
                asked[folder, place.uid_validity].setdefault(place.uid, key)
        return {
            keys[uid]: uid
            for (folder, uid_validity), keys in asked.items()
            for uid in await kept_uids.take(plan, folder, uid_validity, BitMap(keys))
        }

    async def close(self) -> None:
        async def release(folders: Sequence[int], plan: Plan) -> None:
            for folder in folders:
                await kept_uids.release(plan, folder)

        async for _ in in_steps(self._store, BitMap(self._kept), release):
            pass

    async def _open(
        self, opened: Mapping[int, Numbering], folders: Sequence[int], plan: Plan
    ) -> dict[int, Refusal | BitMap]:
        outcomes: dict[int, Refusal | BitMap] = {}
        await plan.collections(folders)
        for folder in folders:
            each = opened[folder]
            refusal = await kept_uids.reserve(
                plan, folder, each.uid_validity, each.uid_next, each.highest_modseq
            )
            if not refusal and each.path in self._app_names:
                await app_names.keep(plan, folder, self._app_names[each.path])
            outcomes[folder] = refusal or await kept_uids.disputed_uids(plan, folder)
        return outcomes

    async def _vacate(self, folder: int, disputed: BitMap) -> int:
        if not disputed:
            return 0
        own = (self._kept[folder].path, self._kept[folder].uid_validity)
        agreed = {number: place.uid for number, place in self._places.items() if place[:2] == own}
        vacate = partial(kept_uids.vacate, folder, agreed)
        counts = [count async for count, _ in in_steps(self._store, disputed, vacate)]
        if any(counts):
            name = "/".join(self._kept[folder].path)
            self._on_notice(
                Notice(
                    f'In "{name}", the source and this server have given the same UIDs to '
                    "different mail. That mail gets new UIDs, and apps download it again."
                )
            )
        return sum(counts)

    def _refuse(self, numbering: Numbering, refusal: Refusal) -> None:
        if numbering.uid_next > 1:
            name, reason = "/".join(numbering.path), _REASONS[refusal]
            text = f'"{name}" cannot keep its UIDs, because {reason}. Apps download it again.'
            self._on_notice(Notice(text))
