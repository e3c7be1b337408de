"""How much a script may be, and do. Work is counted, not timed, so a retry decides the same."""

MAX_SCRIPT_BYTES = 1 << 20
MAX_NODES = 20_000  # commands and tests
MAX_NESTING = 32  # of blocks, and of tests
MAX_NUMBER = 2**63 - 1

MAX_INCLUDES = 255  # in one run
MAX_INCLUDE_DEPTH = 10
MAX_INCLUDE_NESTING = 100  # of the blocks around all the open includes
MAX_SCRIPT_NAME = 256

MAX_VARIABLES = 255  # in one script, and as many global ones
MAX_VARIABLE_NAME = 64
MAX_VARIABLE_LENGTH = 4096  # a longer value is cut (RFC 5229 section 6)
MAX_MATCH_VARIABLE = 99
MAX_EXPANSION = 1 << 20  # of one string

MAX_ACTIONS = 32
MAX_REDIRECTS = 4
MAX_FLAGS = 128  # in one list
MAX_SIGHTINGS = 16

MAX_PATTERN_LENGTH = 8192
MAX_REGEX_MEMORY = 512 << 10
MAX_PATTERN_WEIGHT = 200_000  # of all the patterns of a script, in RE2's instructions

# A unit is about what it takes to search one byte for a word.
MAX_WORK = 1_000_000_000
STEP = 2000  # a command or a test
COMPARISON = 200  # of one short value with one key

DAY = 24 * 3600
DEFAULT_VACATION_SECONDS = 7 * DAY
MAX_VACATION_SECONDS = 90 * DAY
DEFAULT_DUPLICATE_SECONDS = DAY // 2
MAX_DUPLICATE_SECONDS = 7 * DAY
