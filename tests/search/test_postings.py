"""Inverting, against a dictionary of lists."""

from collections import defaultdict

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from mailstore.search.storage import postings
from mailstore.search.text import words
from mailstore.search.text.tokens import GAP

# Terms that differ only in their last letter, on both sides of the sizes that are compared at once.
ALIKE = [b"a" * size + last for size in (0, 6, 7, 8, 13, 14, 15, 16, 39) for last in (b"a", b"b")]


def plainly(messages):
    found = defaultdict(list)
    for slot, tokens in messages:
        for position, term in enumerate(tokens.split()):
            found[term].append((slot, position))
    return sorted((term, places) for term, places in found.items() if term != GAP)


def inverted(messages):
    made = postings.invert(messages)
    terms = np.repeat(np.repeat(np.arange(len(made.terms)), made.counts), made.repeats)
    slots = np.repeat(made.slots, made.repeats)
    positions = postings.from_steps(made.steps, made.repeats)
    found = defaultdict(list)
    for term, *place in zip(terms.tolist(), slots.tolist(), positions.tolist(), strict=True):
        found[made.terms[term]].append(tuple(place))
    return list(found.items())


@given(st.dictionaries(st.integers(0, 2**15), st.lists(st.sampled_from([*ALIKE, GAP, b""]))))
def test_every_term_has_its_own_places(terms):
    messages = [(slot, b" ".join(terms[slot])) for slot in sorted(terms)]
    assert inverted(messages) == plainly(messages)


def test_terms_that_collide_or_lie_megabytes_apart_keep_their_places():
    messages = [
        (slot, b" ".join(b"%014d" % (n * slot) for n in range(20_000))) for slot in range(1, 7)
    ]
    assert inverted(messages) == plainly(messages)


@given(st.text("aé中 .\n"), st.integers(1, 300))
@example("a", words.MAX_WORD_BYTES + 1)
def test_a_text_of_any_length_has_one_space_between_its_words(text, times):
    expected = [word[: words.MAX_WORD_BYTES] for word in words.split_uncut(text * times)]
    assert words.spaced(text * times) == b" ".join(expected)
