from statistics import mean, median

import pytest

from loadtest.harness.mix import two_mailboxes
from mailstore.mime.parse import parse


def endings_of_files(mailbox):
    return [each.raw[-200:] for each in mailbox if b"file.bin" in each.raw]


@pytest.mark.parametrize(("repeated", "copies"), [(0, 0), (0.2, 12)])
def test_the_mix_is_the_one_that_the_capacity_plan_states(repeated, copies):
    one, other = two_mailboxes(500, repeated)
    sizes = [len(each.raw) for each in one + other]
    files, others = endings_of_files(one), endings_of_files(other)

    assert len(sizes) == 500
    assert 60_000 < mean(sizes) < 80_000
    assert median(sizes) < 12_000
    assert len(set(files)) == len(set(others)) == 30
    assert len(set(files) & set(others)) == copies
    largest = parse(max((each.raw for each in one), key=len))
    assert largest.subject
    assert "file.bin" in [file.name for file in largest.attachments]
