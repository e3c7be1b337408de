"""Real mail reads the same here as in Dovecot, but for what `docs/imap.md` lists."""

import pytest

from tests.imap.fetched import items_of

pytestmark = pytest.mark.slow

# By UID.
CR_BEFORE_CRLF = {4733}
BROKEN_ADDRESSES = {4661, 4688, 4730, 4785, 4786, 5177, 5205, 6002}
ENCODING_WITHOUT_A_TYPE = {3817, 4666, 4706, 4718, 4798}
BOUNDARY_NEVER_OCCURS = {4617, 5860}
BROKEN_TYPE = {4854}
BROKEN_PARAMETERS = {5743, 5952, 6005}


async def unequal(oracle, items, uids="1:*"):
    """Ours and Dovecot's items, by the UID of each message for which they are not the same."""
    ours, theirs = await oracle.both(f"UID FETCH {uids} ({items})")
    assert ours
    pairs = (map(items_of, pair) for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1])
    return {one["UID"]: (one, other) for one, other in pairs if one != other}


def in_lower_case(value):
    if isinstance(value, list):
        return list(map(in_lower_case, value))
    return value.lower() if isinstance(value, bytes) else value


def dovecot_gave_up(field):
    return isinstance(field, list) and any(
        word in (b"MISSING_MAILBOX", b"MISSING_DOMAIN", b"SYNTAX_ERROR")
        for address in field
        for word in address
    )


async def test_sizes_and_dates(oracle):
    assert (await unequal(oracle, "RFC822.SIZE")).keys() == CR_BEFORE_CRLF
    assert await unequal(oracle, "INTERNALDATE") == {}


async def test_envelopes(oracle):
    differing = {
        uid
        for uid, (ours, theirs) in (await unequal(oracle, "ENVELOPE")).items()
        for one, other in zip(ours["ENVELOPE"], theirs["ENVELOPE"], strict=True)
        if one != other and not dovecot_gave_up(other)
    }
    assert differing == BROKEN_ADDRESSES


@pytest.mark.parametrize("item", ["BODY", "BODYSTRUCTURE"])
async def test_structures(oracle, item):
    differing = {
        uid
        for uid, (ours, theirs) in (await unequal(oracle, item)).items()
        if in_lower_case(ours[item]) != in_lower_case(theirs[item])
    }
    assert differing == set().union(
        CR_BEFORE_CRLF,
        ENCODING_WITHOUT_A_TYPE,
        BOUNDARY_NEVER_OCCURS,
        BROKEN_TYPE,
        BROKEN_PARAMETERS,
    )


async def test_headers_and_texts(oracle):
    items = "BODY[HEADER] BODY[TEXT] BODY[]<700.300> BODY[HEADER.FIELDS (FROM CC LIST-ID)]"
    assert (await unequal(oracle, items)).keys() == CR_BEFORE_CRLF


async def test_the_parts_of_multiparts(oracle):
    headers = (raw.partition(b"\n\n")[0].lower() for raw in oracle.raws)
    uids = [n for n, header in enumerate(headers, 1) if b"type: multipart/" in header]
    sections = ["1", "1.MIME", "1.1", "1.2", "2", "2.MIME", "2.HEADER", "2.TEXT", "2.1", "3"]
    sections += ["HEADER.FIELDS.NOT (RECEIVED)", "HEADER.FIELDS (RECEIVED)"]
    items = " ".join(f"BODY[{section}]" for section in sections)
    found = await unequal(oracle, items, ",".join(map(str, uids)))
    assert found.keys() == BOUNDARY_NEVER_OCCURS
