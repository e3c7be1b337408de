"""How a backup finds the rows of each table.

A table that is not named here is taken by its declaration, so a new one cannot be forgotten.
"""

from mailstore.schema.tables import TABLES
from mailstore.schema.tables.accounts import ACCOUNT_INDEX, ACCOUNT_TALLIES, ACCOUNTS, ALLOWANCES
from mailstore.schema.tables.announcements import ANNOUNCEMENTS
from mailstore.schema.tables.blobs import BLOB_TABLES
from mailstore.schema.tables.deferred import PARKING_NOTES
from mailstore.schema.tables.mail import HEADS, MESSAGES
from mailstore.schema.tables.passkeys import PASSKEY_CHALLENGES
from mailstore.schema.tables.search import FILE_TEXTS, SEARCH_RUNS
from mailstore.schema.tables.tasks import ALARMS, TASK_CLOCKS, WAKEUPS
from mailstore.schema.tables.writing import PARCELS

# These are made again. Without the notes, their first sweep finds the work that waits.
LEFT_OUT = (
    ACCOUNT_INDEX,
    ACCOUNT_TALLIES,
    TASK_CLOCKS,
    ANNOUNCEMENTS,
    ALLOWANCES,
    WAKEUPS,
    ALARMS,
    PARKING_NOTES,
    PASSKEY_CHALLENGES,
    *BLOB_TABLES,  # a second store with these would collect the first one's blobs
)

# An account's ledger lists its partitions of these, as it does its packs of bodies.
IN_THE_LEDGER = (SEARCH_RUNS, FILE_TEXTS, PARCELS)

_OTHERS = [
    table
    for table in TABLES.values()
    if table not in (*LEFT_OUT, *IN_THE_LEDGER, MESSAGES, HEADS, ACCOUNTS)
]
BY_ACCOUNT = tuple(table for table in _OTHERS if table.partition == "account")
# In the order in which they are restored. Nothing finds an account before its row is there.
SHARED = (*(table for table in _OTHERS if table not in BY_ACCOUNT), ACCOUNTS)
