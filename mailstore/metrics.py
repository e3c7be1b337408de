"""What every layer may count. No label holds an account, or anything that a client chose."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1, 2.5, 10)

REQUEST_SECONDS = Histogram(
    "mailstore_request_seconds",
    "Time until an answer began",
    ["method", "route", "status"],
    buckets=_SECONDS,
)
IMAP_COMMAND_SECONDS = Histogram(
    "mailstore_imap_command_seconds", "IMAP commands", ["command", "status"], buckets=_SECONDS
)
SUBMISSIONS = Counter("mailstore_submissions", "Messages from mail apps, by reply", ["code"])
REQUESTS_SHED = Counter(
    "mailstore_requests_shed", "Requests refused because too many were waiting", ["queue"]
)
STORE_CALL_SECONDS = Histogram(
    "mailstore_store_call_seconds", "Calls to the store", ["call"], buckets=_SECONDS
)
STORE_FAILURES = Counter("mailstore_store_failures", "Calls to the store that failed", ["code"])
BLOB_CALL_SECONDS = Histogram(
    "mailstore_blob_call_seconds", "Calls to the object store", ["call"], buckets=_SECONDS
)
BLOB_BYTES = Counter("mailstore_blob_bytes", "Bytes to and from the object store", ["call"])
BLOB_FAILURES = Counter(
    "mailstore_blob_failures", "Calls to the object store that failed", ["reason"]
)
for _reason in ("timeout", "error", "unmarked", "damaged"):
    BLOB_FAILURES.labels(_reason)
# With a label, a store that has no object store has no such series.
BLOBS_UP = Gauge(
    "mailstore_blobs_up",
    "Whether the object store answers, and is this store's",
    ["scheme"],
    multiprocess_mode="livemin",
)
COMMITS = Counter("mailstore_commits", "Commits made")
COMMIT_RETRIES = Counter("mailstore_commit_retries", "Plans that another worker's commit overtook")
CACHE_LOOKUPS = Counter(
    "mailstore_cache_lookups", "Look-ups of pages and rendered bodies", ["level", "result"]
)
# Each worker measures the queue of the whole store, so theirs must not be added up.
OUTBOX_MESSAGES = Gauge(
    "mailstore_outbox_messages",
    "Sent messages that have yet to go out to some recipient",
    ["status"],
    multiprocess_mode="livemax",
)
OUTBOX_OLDEST_SECONDS = Gauge(
    "mailstore_outbox_oldest_seconds",
    "How long the oldest of them that is not held has waited",
    multiprocess_mode="livemax",
)
OUTBOX_RECIPIENTS = Counter(
    "mailstore_outbox_recipients", "Attempts to send to a recipient", ["outcome"]
)
WEBHOOK_POSTS = Counter("mailstore_webhook_posts", "Attempts to post an event", ["outcome"])
ACCOUNT_WEBHOOK_POSTS = Counter(
    "mailstore_account_webhook_posts", "Attempts to post to an account's webhook", ["outcome"]
)
for _outcome in ("sent", "deferred", "failed"):  # a rate misses the count that begins a series
    OUTBOX_RECIPIENTS.labels(_outcome)
    WEBHOOK_POSTS.labels(_outcome)
    ACCOUNT_WEBHOOK_POSTS.labels(_outcome)
TASK_BACKLOG = Gauge(
    "mailstore_task_backlog",
    "Tasks that are running, or are due and wait for their turn",
    multiprocess_mode="livesum",
)
CONNECTIONS = Gauge(
    "mailstore_connections",
    "Open connections of mail apps",
    ["listener"],
    multiprocess_mode="livesum",
)
CONNECTIONS_ACCEPTED = Counter(
    "mailstore_connections_accepted", "Connections that mail apps have opened", ["listener"]
)
CONNECTIONS_REFUSED = Counter(
    "mailstore_connections_refused", "Connections that were turned away or cut off", ["reason"]
)
APP_SIGN_INS = Counter("mailstore_app_sign_ins", "Attempts of mail apps to sign in", ["outcome"])
FAILED_SIGN_INS = Counter("mailstore_failed_sign_ins", "Sign-ins that failed", ["protocol"])
LMTP_RECIPIENTS = Counter(
    "mailstore_lmtp_recipients", "Recipients of incoming mail, by their last reply", ["outcome"]
)
for _outcome in ("stored", "refused", "full", "deferred"):
    LMTP_RECIPIENTS.labels(_outcome)
QUOTA_WARNINGS = Counter("mailstore_quota_warnings", "Notices that a mailbox is nearly full")
SPAM_LESSONS = Counter("mailstore_spam_lessons", "Messages for Rspamd to learn", ["outcome"])
for _outcome in ("spam", "ham", "skipped", "failed"):
    SPAM_LESSONS.labels(_outcome)
