"""What an import says of itself."""

from collections.abc import Iterable

from mailstore.transfer.found import Choice, NamePath, Notice, Skipped
from mailstore.transfer.inbound.importing import Tally

_ALWAYS = ("added", "already_there", "skipped")
_IF_ANY = ("updated", "moved", "deleted", "renumbered")


def counts_json(tally: Tally) -> dict[str, int]:
    return {name: getattr(tally, name) for name in _ALWAYS + _IF_ANY}


def counts_line(tally: Tally) -> str:
    shown = ((name, n) for name, n in counts_json(tally).items() if n or name in _ALWAYS)
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in shown)


def total_of(tallies: Iterable[Tally]) -> Tally:
    each = [counts_json(tally) for tally in tallies]
    sums = {name: sum(counts[name] for counts in each) for name in _ALWAYS + _IF_ANY}
    return Tally(**sums, position=None)


def remark_sentence(remark: Skipped | Notice) -> str:
    if isinstance(remark, Notice):
        return remark.text
    return f"Skipped: {remark.name} {remark.reason}."


def choice_sentence(choice: Choice) -> str:
    def quoted(path: NamePath) -> str:
        return f'"{"/".join(path)}"'

    if choice.lost_to is None:
        return f"{quoted(choice.source)} becomes {choice.built_in}."
    reason = f"{quoted(choice.lost_to)} becomes {choice.built_in}"
    return f"{quoted(choice.source)} keeps its name, because {reason}."
