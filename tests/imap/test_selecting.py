from tests.support.api import letter


async def test_select_describes_the_folder_exactly(imap):
    await imap.append(letter(), options=r"(\Seen Work)")
    await imap.append(letter())
    await imap.says(r"""
        C: select inbox
        S: * FLAGS (\Answered \Flagged \Deleted \Seen \Draft Work)
        S: * OK [PERMANENTFLAGS (\Answered \Flagged \Deleted \Seen \Draft Work \*)] …
        S: * 2 EXISTS
        S: * 2 RECENT
        S: * OK [UNSEEN 2] …
        S: * OK [UIDVALIDITY …] …
        S: * OK [UIDNEXT 3] …
        S: * OK [HIGHESTMODSEQ …] …
        S: OK [READ-WRITE]
        C: STORE 1 +FLAGS (\Deleted)
        S: * 1 FETCH (UID 1 FLAGS (\Deleted \Seen \Recent Work))
        C: EXPUNGE
        S: * 1 EXPUNGE
        S: * 1 RECENT
    """)
