"""Making, naming, listing and subscribing to folders."""

import re

from hypothesis import given
from hypothesis import strategies as st

from mailstore.imap.syntax import names
from mailstore.imap.syntax.patterns import Patterns
from mailstore.mail.model.folder_names import name_of, path_of
from tests.support.api import letter
from tests.support.imap import fill


async def listed(imap, arguments='"" *', command="LIST"):
    return [line.split('"')[3] for line in await imap.ok(f"{command} {arguments}")]


async def test_a_new_account_lists_its_special_folders(imap):
    await imap.says(r"""
        C: LIST "" ""
        S: * LIST (\Noselect) "/" ""
        C: LIST "" "*"
        S: * LIST (\HasNoChildren) "/" "INBOX"
        S: * LIST (\HasNoChildren \Sent) "/" "Sent"
        S: * LIST (\HasNoChildren \Drafts) "/" "Drafts"
        S: * LIST (\HasNoChildren \Archive) "/" "Archive"
        S: * LIST (\HasNoChildren \Junk) "/" "Spam"
        S: * LIST (\HasNoChildren \Trash) "/" "Trash"
    """)
    assert "INBOX" not in await listed(imap, '(SPECIAL-USE) "" *')


async def test_create_makes_the_folders_above_and_patterns_find_them(imap):
    await imap.ok("CREATE Work/2020/Tax")
    await imap.ok("CREATE inbox/Later")
    assert await listed(imap, '"" W%') == ["Work"]
    assert await listed(imap, "Work/ %") == ["Work/2020"]
    assert await listed(imap, '"" Work*') == ["Work", "Work/2020", "Work/2020/Tax"]
    assert await listed(imap, '"" (Inbox/% *ax)') == ["INBOX/Later", "Work/2020/Tax"]
    assert await imap.ok('LIST "" Work') == [r'* LIST (\HasChildren) "/" "Work"']


async def test_refusals_say_why(imap):
    await imap.says(f"""
        C: CREATE A/B
        C: CREATE a
        S: NO [ALREADYEXISTS]
        C: CREATE inbox
        S: NO [ALREADYEXISTS]
        C: CREATE A//C
        S: NO [CANNOT]
        C: SUBSCRIBE {"x/" * 51}
        S: NO [CANNOT]
        C: CREATE "&Jjo"
        S: NO [CANNOT]
        C: SUBSCRIBE "&AA0ACg-"
        S: NO [CANNOT]
        C: DELETE A
        S: NO [HASCHILDREN]
        C: DELETE INBOX
        S: NO [CANNOT]
        C: DELETE Nowhere
        S: NO [NONEXISTENT]
        C: RENAME A Sent
        S: NO [ALREADYEXISTS]
        C: RENAME A A
        S: NO [ALREADYEXISTS]
        C: RENAME A A/B/C
        S: NO [CANNOT]
        C: RENAME Trash Bin
        S: NO [CANNOT]
        C: LIST (RECURSIVEMATCH) "" *
        S: BAD
        C: STATUS A (COLOUR)
        S: BAD
    """)


async def test_rename_takes_the_folders_inside_along_and_may_change_only_the_case(imap):
    await imap.ok("CREATE old/inner")
    await imap.ok("RENAME old up/new")
    await imap.ok("RENAME up Up")
    assert await listed(imap, '"" (old* up*)') == ["Up", "Up/new", "Up/new/inner"]


async def test_renaming_the_inbox_moves_its_mail_and_leaves_its_folders(imap):
    await fill(imap, 2)
    await imap.says("""
        C: CREATE INBOX/Kept
        C: RENAME INBOX Old
        C: LIST "" (INBOX* Old*) RETURN (STATUS (MESSAGES UIDNEXT))
        S: * LIST … "INBOX"
        S: * STATUS "INBOX" (MESSAGES 0 UIDNEXT 3)
        S: * LIST … "INBOX/Kept"
        S: * STATUS "INBOX/Kept" (MESSAGES 0 UIDNEXT 1)
        S: * LIST … "Old"
        S: * STATUS "Old" (MESSAGES 2 UIDNEXT 3)
    """)


async def test_a_folder_that_is_made_again_has_another_uidvalidity(imap):
    seen = set()
    for _ in range(2):
        await imap.ok("CREATE Again")
        seen.update(await imap.ok("STATUS Again (UIDVALIDITY)"))
        await imap.ok("DELETE Again")
    assert len(seen) == 2


async def test_status_counts_deleted_mail_and_sizes_with_crlf(imap):
    await imap.append(b"Subject: a\n\nb\n", options=r"(\Deleted)")
    await imap.append(letter(), options=r"(\Seen)")
    await imap.says(f"""
        C: STATUS INBOX (MESSAGES UNSEEN DELETED SIZE APPENDLIMIT)
        S: * STATUS "INBOX" (MESSAGES 2 UNSEEN 1 DELETED 1 SIZE {17 + len(letter())} APPENDLIMIT …)
    """)


async def test_a_subscription_outlives_its_folder_and_shows_through_those_above(imap):
    await imap.says(r"""
        C: CREATE x/a/deep
        C: CREATE x/gone
        C: SUBSCRIBE x/a/deep
        C: SUBSCRIBE x/gone
        C: DELETE x/gone
        C: LSUB "" x/%
        S: * LSUB (\Noselect) "/" "x/a"
        S: * LSUB () "/" "x/gone"
        C: LIST (SUBSCRIBED RECURSIVEMATCH) "" x/%
        S: * LIST (\HasChildren) "/" "x/a" ("CHILDINFO" ("SUBSCRIBED"))
        S: * LIST (\NonExistent \Subscribed) "/" "x/gone"
        C: UNSUBSCRIBE x/gone
        C: LIST (SUBSCRIBED RECURSIVEMATCH) "" x*
        S: * LIST (\HasNoChildren \Subscribed) "/" "x/a/deep"
        C: LIST "" x/* RETURN (SUBSCRIBED)
        S: * LIST (\HasChildren) "/" "x/a"
        S: * LIST (\HasNoChildren \Subscribed) "/" "x/a/deep"
    """)


async def test_a_slash_inside_a_name_is_not_a_separator(imap, me):
    folder = await me.make("folder", "In/Out")
    await imap.ok("ENABLE UTF8=ACCEPT")
    assert await listed(imap, '"" "In∕*"') == ["In∕Out"]
    await imap.ok('RENAME "In∕Out" "Up∕Down"')
    assert (await me.collections())[folder]["name"] == "Up/Down"


async def test_a_pattern_that_can_be_no_name_matches_nothing(imap):
    assert await listed(imap, '"" (R&D* Sent)') == ["Sent"]


async def test_no_pattern_takes_exponential_time(imap):
    await imap.ok(f"CREATE {'a' * 250}")
    assert await listed(imap, f'"" {"*a%a" * 100}b') == []
    assert (await imap.send(f'LIST "" {"*a" * 5000}')).status.startswith("NO [LIMIT]")


@given(st.lists(st.text("ab/*%", max_size=6), max_size=3), st.text("ab/", max_size=8))
def test_patterns_match_as_regular_expressions_would(patterns, name):
    expressions = [each.replace("*", ".*").replace("%", "[^/]*") for each in patterns]
    assert Patterns(patterns).match(name) == any(re.fullmatch(e, name) for e in expressions)


@given(st.lists(st.text('a&-/∕␛é😀"\\', min_size=1), min_size=1).map(tuple), st.booleans())
def test_every_path_has_a_name_that_leads_back_to_it(path, utf8):
    sent = re.sub(rb"\\(.)", rb"\1", names.encode(name_of(path), utf8=utf8)[1:-1])
    assert path_of(names.decode(sent, utf8=utf8)) == path


@given(st.text("a∕␛", min_size=1))
def test_a_name_is_listed_as_the_app_spelt_it(name):
    assert name_of(path_of(name)) == name
