"""A folder searched, sorted and threaded by the rules of IMAP, which JMAP shares.

Its UID index says which messages it holds, and their flags. All else about a message never
changes, and comes from the search index through a `source`, which is opened only if it is needed.
"""
