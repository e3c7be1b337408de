"""Moving in and out: mail as people have it, on disk or on another server, to an account and back.

`finding` reads paths, by way of `disk` and `formats`, and `imap` reads servers. Both yield the
values of `found`. `inbound` adds those to an account, asking `top_up` what an earlier import has
brought. `outbound` goes the other way.
"""
