"""The fault harness: clients share accounts while nodes, servers and the network fail.

`sandbox` gives a run namespaces of its own. In them, `campaign` builds the `network`, the `nodes`
and the `servers`, and holds a `trial` for each seed. A trial has `clients` write a `history` while
`injecting` follows the seed's `schedule`, and hands it to the `judge`. The package `imap` has the
same three parts for mail apps, and `automatic` for what the servers do by themselves.
"""
