"""JMAP pages beside REST pages, and beside those of Cyrus."""
