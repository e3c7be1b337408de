"""From what someone types and uploads to a message, and the drafts on the way."""
