"""Planning a stretch of the generated mailbox: which threads it has, and how they interleave."""

from dataclasses import dataclass, field
from random import Random

from mailstore.demo.people import Person, person, someone
from mailstore.demo.stories import Blanks, Story, library

MAX_THREAD_LENGTH = 20


@dataclass(frozen=True, slots=True)
class Turn:
    """What a reply needs of the message before it."""

    message_id: str
    sender: Person
    date: str
    words: str


@dataclass(slots=True)
class DemoThread:
    story: Story
    subject: str
    lines: list[str]  # one for each message
    people: list[Person]  # beside the owner
    folder: str
    attachment: str | None
    turns: list[Turn] = field(default_factory=list)  # the messages written so far


def plan(rng: Random, size: int) -> list[DemoThread]:
    """The thread of each of `size` messages in turn."""
    places: list[tuple[float, DemoThread]] = []
    unused: list[Story] = []
    while len(places) < size:
        # No story comes twice before all have come once, so that a screenful does not repeat.
        unused = unused or rng.sample(library().stories, len(library().stories))
        thread = _thread(unused.pop(), rng)
        place = float(len(places))
        for _ in thread.lines:
            places.append((place, thread))
            place += rng.uniform(0.5, 5)
    places.sort(key=lambda each: each[0])
    return [thread for _, thread in places[:size]]


def _thread(story: Story, rng: Random) -> DemoThread:
    blanks = Blanks(rng)
    lines = story.lines if rng.random() < 0.5 else story.lines[:1]
    people = [person(*story.sender) if story.sender else someone(rng)]
    if story.sender is None and len(lines) > 2 and rng.random() < 0.25:
        lines = lines + rng.sample(
            library().follow_ups, rng.randint(1, MAX_THREAD_LENGTH - len(lines))
        )
        people = list(dict.fromkeys([*people, someone(rng), someone(rng)]))
    folder = story.folder
    if folder == "inbox":
        folder = rng.choices(("inbox", "archive", "trash"), (92, 7, 1))[0]
    return DemoThread(
        story,
        subject=story.subject.format_map(blanks),
        lines=[line.format_map(blanks) for line in lines],
        people=people,
        folder=folder,
        attachment=story.attachment and story.attachment.format_map(blanks),
    )
