"""What the session object states. Each is enforced where it applies."""

from mailstore.mail.model.values import MAX_MESSAGE_BYTES

MAX_UPLOAD_BYTES = MAX_MESSAGE_BYTES
MAX_REQUEST_BYTES = 10_000_000
MAX_CONCURRENT_UPLOADS = 8  # of one client, on one worker
MAX_CONCURRENT_REQUESTS = 16
MAX_CALLS = 32
MAX_OBJECTS = 500  # in a get or a set
MAX_ATTACHED_BYTES = MAX_MESSAGE_BYTES * 7 // 10  # which base64 brings to nearly a whole message

# The session has no place for these.
MAX_RESPONSE_BYTES = 64 << 20
MAX_RESULTS = 2000  # of one query for messages
MAX_CONDITIONS = 100  # of a filter
MAX_COMPARATORS = 8
MAX_PROPERTIES = 100
